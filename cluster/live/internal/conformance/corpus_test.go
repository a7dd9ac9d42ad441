package conformance_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

var featureSetRule = regexp.MustCompile(`(?m)^real: +422 .*featureSet.*(may not be changed|cannot be removed)$`)

// manifestsOf returns every object of a release, whatever its profile, with
// those that others need first.
func manifestsOf(folder string) (all []*unstructured.Unstructured) {
	for _, file := range slices.Concat(must(filepath.Glob(folder+"/*.y*ml")), must(filepath.Glob(folder+"/*.json"))) {
		documents, _, err := manifest.Parse(file, must(os.ReadFile(file)))
		Expect(err).NotTo(HaveOccurred())
		for _, document := range documents {
			all = append(all, document.Object)
		}
	}
	early := map[string]int{kube.Namespaces.Kind: -2, kube.CRDs.Kind: -1}
	slices.SortStableFunc(all, func(a, b *unstructured.Unstructured) int { return early[a.GetKind()] - early[b.GetKind()] })
	return all
}

var _ = DescribeTable("Every manifest of a real release gets the same answer and stored object", func(versions ...string) {
	onlyIfLong()
	releases, judge := inCorpus("releases"), newReferee(GinkgoTB())
	server := newBare(GinkgoTB(), judge)
	view, codes := server.View(), map[int]int{}
	send := func(verb kube.Verb, object kube.Object) {
		codes[server.try(kube.Request{Verb: verb, Object: object})]++
	}
	for _, version := range versions {
		for _, object := range manifestsOf(filepath.Join(releases, version, "release-manifests")) {
			if name := object.GetNamespace(); name != "" && kube.Namespaces.Get(view, "", name) == nil {
				send(kube.Restore, parse("{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}"))
			}
			kind := object.GroupVersionKind()
			if _, builtIn := manifest.ClusterScoped(kind.GroupKind()); !builtIn {
				if _, err := server.Connect(server.kernel.Running()).Mapper.RESTMapping(kind.GroupKind()); err != nil {
					send(kube.Create, manifest.OpenCRD(kind, object.GetNamespace() == ""))
				}
			}
			if send(kube.Create, object); server.last.Event.Code == 409 {
				update := objects.Shallow(object)
				update.SetResourceVersion(server.last.Before.GetResourceVersion())
				send(kube.Update, update)
			}
		}
	}
	for _, code := range slices.Sorted(maps.Keys(codes)) {
		GinkgoWriter.Println(codes[code], "answers of", code)
	}
	// A release has a FeatureGate for each feature set. Only a CEL rule keeps one
	// from replacing another, and those are a known difference.
	judge.differences = slices.DeleteFunc(judge.differences, func(difference string) bool {
		return strings.HasPrefix(difference, "update FeatureGate ") && featureSetRule.MatchString(difference)
	})
	judge.report(GinkgoTB())
	Expect(codes[201]).To(BeNumerically(">", 100))
},
	Entry("4.2, then 4.3", "4.2", "4.3"),
	Entry("4.19, then 4.20", "4.19", "4.20"),
)
