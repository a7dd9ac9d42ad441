package orchestrator_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

// realReleases returns 4.19 and 4.20 without the manifests whose kinds neither
// defines, and without webhooks, which need pods.
func realReleases(tb testing.TB) (from, to *payload.Release) {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		tb.Skip("UPSIM_CORPUS is not set")
	}
	g := NewWithT(tb)
	w := openWorld(g, 1)
	defer w.kernel.Close()
	load := func(version string) *payload.Release {
		release, err := payload.Load(filepath.Join(corpus, "releases", version), payload.Options{})
		g.Expect(err).NotTo(HaveOccurred())
		var defined []string
		for _, m := range release.Manifests {
			kind, _, _ := unstructured.NestedString(m.Object.Object, "spec", "names", "kind")
			defined = append(defined, kind)
		}
		release.Manifests = slices.DeleteFunc(release.Manifests, func(m *payload.Manifest) bool {
			_, err := w.admin.Mapper.RESTMapping(m.Object.GroupVersionKind().GroupKind())
			return err != nil && !slices.Contains(defined, m.Key.Kind) || m.Key.Kind == "ValidatingWebhookConfiguration"
		})
		return release
	}
	return load("4.19"), load("4.20")
}

// updateRealRelease has the operators report one after another, a minute apart.
func updateRealRelease(g Gomega, from, to *payload.Release) *world {
	w := openWorld(g, 1)
	defer w.kernel.Close()
	for _, m := range slices.Concat(from.Manifests, to.Manifests) {
		if name := m.Key.Namespace; name != "" && kube.Namespaces.Get(w.cluster.View(), "", name) == nil {
			w.create(object(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name))
		}
	}
	report := func(release *payload.Release) {
		for _, m := range release.Manifests {
			if m.Key.Kind != "ClusterOperator" || w.cluster.View().Get(api.ClusterOperatorKind.GroupKind(), "", m.Key.Name) == nil {
				continue
			}
			expected, err := convert.From[api.ClusterOperator](m.Object)
			g.Expect(err).NotTo(HaveOccurred())
			w.editOperator(m.Key.Name, func(status *api.ClusterOperatorStatus) {
				status.Versions = expected.Status.Versions
				status.Conditions = []api.Condition{{Type: api.Available, Status: "True"}, {Type: api.Degraded, Status: "False"}}
				for i := range status.Conditions {
					status.Conditions[i].LastTransitionTime.Time = w.kernel.Now()
				}
			})
			w.run(time.Minute)
		}
	}
	w.options.Own, w.options.Releases = from, []*payload.Release{to}
	w.restart(0)
	w.run(10 * time.Minute)
	report(from)
	w.run(15 * time.Minute)

	w.statuses = nil
	w.spec("desiredUpdate: {version: %q}", to.Version)
	w.run(time.Minute)
	g.Expect(w.condition(api.ReleaseAccepted)).To(ContainSubstring("AdminAckRequired"))
	w.spec("desiredUpdate: {force: true}")
	w.run(time.Minute)
	w.restart(0)
	report(to)
	w.run(15 * time.Minute)
	w.writes = nil
	w.run(2 * time.Hour)
	return w
}

func TestRealRelease(t *testing.T) {
	from, to := realReleases(t)
	g := NewWithT(t)
	w := updateRealRelease(g, from, to)
	g.Expect(w.said(api.Failing)).To(HaveEach("False: "))
	g.Expect(w.history()).To(HaveExactElements(to.Version+" Completed", from.Version+" Completed"))
	g.Expect(w.written()).To(BeEmpty())
}

func BenchmarkRealRelease(b *testing.B) {
	from, to := realReleases(b)
	for b.Loop() {
		updateRealRelease(NewWithT(b), from, to)
	}
}
