//go:build unix

package assets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/live/internal/assets"
)

func TestAssets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Assets")
}

var _ = Describe("Find", func() {
	var path string
	var progress *strings.Builder
	program := func(folder, name, script string) {
		Expect(os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700)).To(Succeed())
	}
	const provide = `mkdir -p "$into"; cp "$0" "$into/etcd"; cp "$0" "$into/kube-apiserver"; echo "$into"`

	BeforeEach(func() {
		path, progress = GinkgoT().TempDir(), &strings.Builder{}
		GinkgoT().Setenv("PATH", path)
		GinkgoT().Setenv("HOME", GinkgoT().TempDir())
		GinkgoT().Setenv("XDG_CACHE_HOME", "")
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
	})

	It("takes KUBEBUILDER_ASSETS, and does not pass over one that is wrong", func() {
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", path)
		program(path, "kube-apiserver", "")
		Expect(assets.Find("", progress)).Error().To(MatchError(ContainSubstring("KUBEBUILDER_ASSETS is " + path + ": it holds no program etcd")))
		program(path, "etcd", "")
		Expect(assets.Find("", progress)).To(Equal(path))
		Expect(progress.String()).To(BeEmpty())
	})

	It("installs once, and says so", func() {
		program(path, "micromamba", `into="$5/bin"; `+provide)
		for range 2 {
			Expect(assets.Find("", progress)).To(WithTransform(func(folder string) string { return folder + "/etcd" }, BeARegularFile()))
		}
		Expect(strings.Count(progress.String(), "with micromamba")).To(Equal(1))
	})

	It("goes on to setup-envtest when micromamba fails", func() {
		program(path, "micromamba", "exit 1")
		program(path, "setup-envtest", `into="$4/k8s"; `+provide)
		Expect(assets.Find("", nil)).To(BeADirectory())
	})

	It("says what failed, and lists the ways", func() {
		program(path, "micromamba", "echo offline >&2; exit 1")
		_, err := assets.Find("", nil)
		for _, part := range []string{"micromamba: exit status 1: offline", "setup-envtest is not on PATH", "set KUBEBUILDER_ASSETS"} {
			Expect(err).To(MatchError(ContainSubstring(part)))
		}
	})
})
