package merge_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
)

// notOurs is what a real server allocates or its controllers add.
var notOurs = regexp.MustCompile(`^(status|spec\.clusterIPs?\b|metadata\.(uid|resourceVersion|generation|creationTimestamp|` +
	`ownerReferences\[ClusterVersion:version\]\.uid|annotations\[deployment\.kubernetes\.io/revision\]))`)

// install applies a release until a pass sends no write.
func (b *bench) install(release *payload.Release) {
	GinkgoHelper()
	var manifests []*payload.Manifest
	defined := map[string]bool{}
	for _, m := range release.Manifests {
		annotations := m.Object.GetAnnotations()
		gates := annotations["release.openshift.io/feature-gate"]
		if annotations["release.openshift.io/delete"] == "" && (gates == "" || strings.HasPrefix(gates, "-")) {
			manifests = append(manifests, m)
			defined[m.Key.Name] = defined[m.Key.Name] || m.Key.Kind == "Namespace"
		}
	}
	for _, m := range manifests {
		if namespace := m.Key.Namespace; namespace != "" && !defined[namespace] {
			b.apply(parse("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}"))
		}
	}
	for pass, busy := 1, true; busy; pass++ {
		Expect(pass).To(BeNumerically("<=", 5), "still writing or failing: %v", b.notes)
		busy, b.notes = false, nil
		for _, m := range manifests {
			result, err := merge.Apply(context.Background(), b.clients, m, b.options)
			// Kinds that no release defines belong to operators outside the corpus.
			if err != nil && !meta.IsNoMatchError(err) {
				busy, b.notes = true, append(b.notes, m.File+": "+err.Error())
			}
			busy = busy || result.Wrote
		}
	}
}

var _ = It("leaves what the real operator left after 4.19 to 4.20", func() {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		Skip("UPSIM_CORPUS is not set")
	}
	b := newBench()
	b.options.Owner = clusterVersion
	var release *payload.Release
	for _, version := range []string{"4.19", "4.20"} {
		var err error
		release, err = payload.Load(filepath.Join(corpus, "releases", version), payload.Options{})
		Expect(err).NotTo(HaveOccurred())
		b.install(release)
	}

	data, err := os.ReadFile(filepath.Join(corpus, "expected", "updated-4.19-to-4.20.json"))
	Expect(err).NotTo(HaveOccurred())
	var expected unstructured.UnstructuredList
	Expect(expected.UnmarshalJSON(data)).To(Succeed())
	Expect(expected.Items).NotTo(BeEmpty())
	var differences []string
	for _, want := range expected.Items {
		key := kube.KeyOf(&want)
		_, aggregated := want.Object["aggregationRule"]
		for _, d := range fieldpath.Diff(want.Object, b.live(key)) {
			if !notOurs.MatchString(d.Path) && !strings.Contains(d.New, release.Image) && (!aggregated || !strings.HasPrefix(d.Path, "rules")) {
				differences = append(differences, key.String()+" "+d.Path+": want "+d.Old+", got "+d.New)
			}
		}
	}
	Expect(differences).To(BeEmpty())
})
