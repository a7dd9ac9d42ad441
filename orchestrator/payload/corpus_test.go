package payload_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/orchestrator/payload"
)

func TestPayload(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "payload")
}

func realRelease(skip func(...any), version string) string {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		skip("UPSIM_CORPUS is not set")
	}
	return filepath.Join(corpus, "releases", version)
}

func BenchmarkLoadTwoReleases(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		for _, version := range []string{"4.19", "4.20"} {
			if _, err := payload.Load(realRelease(b.Skip, version), payload.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	}
}

var _ = Describe("A real release that knows no profiles", func() {
	DescribeTable("loads whole, in current API versions", func(version string) {
		release, err := payload.Load(realRelease(GinkgoT().Skip, version), payload.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(release.Version).To(Equal(version + ".0"))
		Expect(len(release.Manifests)).To(BeNumerically(">", 300))
		for _, m := range release.Manifests {
			Expect(m.Object.GetAPIVersion()).NotTo(MatchRegexp(`^(apps|policy|rbac.*|apiextensions.*)/v1beta`), m.File)
		}
		Expect(release.Warnings).To(ContainElements(
			ContainSubstring("is also defined at"), ContainSubstring("is repeated"), ContainSubstring("unknown fields")))
	}, Entry(nil, "4.2"), Entry(nil, "4.3"))
})
