package payload_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/payload"
)

type files = map[string]string

const (
	ownFile  = "manifests/0000_90_cluster-version-operator_a.yaml"
	someFile = "release-manifests/0000_10_dns-operator_a.yaml"
)

// image returns the files of an unpacked release image. Empty text takes a file away.
func image(more files) files {
	all := files{
		"manifests/README":                   "not a manifest",
		"release-manifests/release-metadata": `{"kind": "cincinnati-metadata-v0", "version": "4.1.0"}`,
		"release-manifests/image-references": `{"metadata": {"name": "4.1.0"}, "spec": {"tags": [{"name": "dns", "from": {"kind": "DockerImage", "name": "dns:1"}}]}}`,
	}
	maps.Copy(all, more)
	return all
}

func load(all files, options payload.Options) (*payload.Release, error) {
	fsys := fstest.MapFS{}
	for name, text := range all {
		if text != "" {
			fsys["r/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return payload.LoadFS(fsys, "r", options)
}

func mustLoad(all files) *payload.Release {
	GinkgoHelper()
	release, err := load(all, payload.Options{})
	Expect(err).NotTo(HaveOccurred())
	return release
}

func object(version, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", version, kind, metadata, rest)
}

func configMap(name, data string) string {
	return object("v1", "ConfigMap", "namespace: ns, name: "+name, "data: {"+data+"}")
}

func keys(release *payload.Release) (found []string) {
	for _, m := range release.Manifests {
		found = append(found, m.Key.String())
	}
	return found
}

func data(m *payload.Manifest) map[string]string { return m.Typed.(*corev1.ConfigMap).Data }

var _ = Describe("A payload", func() {
	templated := files{
		ownFile:  configMap("own", `a: "{{.ReleaseImage}} {{.ClusterProfile}} {{.Images.dns}}"`),
		someFile: configMap("other", `a: "{{.ReleaseImage}}"`),
	}

	It("has the operator's own files first, and renders only those", func() {
		release := mustLoad(image(templated))
		Expect(release).To(And(HaveField("Version", "4.1.0"), HaveField("Plain", false)))
		Expect(data(release.Manifests[0])).To(HaveKeyWithValue("a", release.Image+" self-managed-high-availability dns:1"))
		Expect(data(release.Manifests[1])).To(HaveKeyWithValue("a", "{{.ReleaseImage}}"))
		Expect(release.Manifests[1]).To(And(HaveField("Level", "10"), HaveField("Component", "dns-operator"), HaveField("Line", 2)))
	})

	It("is the same in one flat folder", func() {
		flat := files{}
		for name, text := range image(templated) {
			flat[path.Base(name)] = text
		}
		Expect(mustLoad(flat)).To(Equal(mustLoad(image(templated))))
	})

	It("skips an own file that does not render, with a warning", func() {
		release := mustLoad(image(files{ownFile: configMap("own", `a: "{{.Unknown}}"`), someFile: configMap("a", "")}))
		Expect(keys(release)).To(Equal([]string{"ConfigMap/ns/a"}))
		Expect(release.Warnings).To(ConsistOf(ContainSubstring("does not render")))
	})

	It("is another release once edited, even with the same version", func() {
		a, b := mustLoad(image(files{someFile: configMap("a", "k: a, l: b")})), mustLoad(image(files{someFile: configMap("a", "k: b, l: a")}))
		Expect(a.Image).NotTo(Equal(b.Image))
		Expect(a.Hash).NotTo(Equal(b.Hash))
		Expect(mustLoad(image(files{someFile: configMap("a", "l: b, k: 'a'")})).Hash).To(Equal(a.Hash))
	})

	It("has an object's last definition in the place of its first", func() {
		release := mustLoad(image(files{ownFile: configMap("a", "k: first") + configMap("b", ""), someFile: configMap("a", "k: last")}))
		Expect(keys(release)).To(Equal([]string{"ConfigMap/ns/a", "ConfigMap/ns/b"}))
		Expect(data(release.Manifests[0])).To(HaveKeyWithValue("k", "last"))
		Expect(release.Warnings).To(ConsistOf(HavePrefix("r/" + someFile + ":2: ConfigMap/ns/a is also defined at r/" + ownFile + ":2")))
	})

	const (
		included = `include.release.openshift.io/self-managed-high-availability: "true", `
		release  = included + "release.openshift.io/"
		crd      = "CustomResourceDefinition"
	)
	DescribeTable("filters as it loads", func(kind, annotations string, options payload.Options, kept bool) {
		loaded, err := load(image(files{someFile: object("a.b/v1", "K", `name: always, annotations: {include.release.openshift.io/edge: "true", `+included+"}", "") +
			object("a.b/v1", kind, "name: x, annotations: {"+annotations+"}", "")}), options)
		Expect(err).NotTo(HaveOccurred())
		Expect(slices.Contains(keys(loaded), kind+"/x")).To(Equal(kept))
	},
		Entry("the default profile", "K", included, payload.Options{}, true),
		Entry("no profile", "K", "", payload.Options{}, false),
		Entry("another profile", "K", included, payload.Options{Profile: "edge"}, false),
		Entry("an exclusion that is off", "K", included+`exclude.release.openshift.io/x: "true"`, payload.Options{}, true),
		Entry("an exclusion", "K", included+`exclude.release.openshift.io/x: "true"`, payload.Options{Exclude: "x"}, false),
		Entry("the feature set", "K", release+`feature-set: "OKD,Default"`, payload.Options{}, true),
		Entry("another feature set", "K", release+"feature-set: Default", payload.Options{FeatureSet: "OKD"}, false),
		Entry("an unknown feature set", "K", release+`feature-set: "Default, OKD"`, payload.Options{}, false),
		Entry("gates that hold", "K", release+`feature-gate: "A,-B"`, payload.Options{FeatureGates: []string{"A"}}, true),
		Entry("a gate that is off", "K", release+"feature-gate: A", payload.Options{}, false),
		Entry("a gate that must be off", "K", release+"feature-gate: -A", payload.Options{FeatureGates: []string{"A"}}, false),
		Entry("a gate with a set", "K", release+"feature-gate: -A, release.openshift.io/feature-set: Default", payload.Options{}, false),
		Entry("the major version", crd, release+`major-version: "4,-5"`, payload.Options{}, true),
		Entry("another major version", crd, release+`major-version: "5"`, payload.Options{}, false),
		Entry("an excluded major version", crd, release+`major-version: "-4"`, payload.Options{}, false),
		Entry("a major version on another kind", "K", release+`major-version: "4"`, payload.Options{}, false),
	)
})

var _ = Describe("Plain manifests", func() {
	plain := files{
		"a.yaml": object("v1", "Service", "name: web", "") + object("a.b/v1", "Wide", "name: w", "") + object("c.d/v1", "Unknown", "name: u", ""),
		"sub/b.yml": object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: wides.a.b", "spec: {group: a.b, scope: Cluster, names: {kind: Wide}}") +
			object("v1", "Namespace", "name: shop, namespace: stray", ""),
		".git/c.yaml": "not: [read",
	}

	It("are one component, with namespaces and CRDs first and namespaces settled", func() {
		release := mustLoad(plain)
		Expect(release).To(And(HaveField("Version", ""), HaveField("Plain", true)))
		Expect(keys(release)).To(Equal([]string{"Namespace/shop", "CustomResourceDefinition/wides.a.b", "Service/default/web", "Wide/w", "Unknown/default/u"}))
		Expect(release.Manifests).To(HaveEach(HaveField("Component", "manifests")))
		Expect(release.Manifests[0]).To(And(HaveField("IgnoredNamespace", "stray"), HaveField("Typed.Namespace", "")))
	})

	It("may be one file of any name", func() {
		name := filepath.Join(GinkgoT().TempDir(), "rendered")
		Expect(os.WriteFile(name, []byte(configMap("a", "")), 0o600)).To(Succeed())
		Expect(payload.Load(name, payload.Options{})).To(HaveField("Manifests", HaveLen(1)))
		Expect(payload.Load(name+"x", payload.Options{})).Error().To(MatchError(HavePrefix(name + "x: no such file or folder")))
	})
})

var _ = DescribeTable("A release that cannot be loaded", func(all files, message string) {
	Expect(load(all, payload.Options{})).Error().To(MatchError(MatchRegexp(message)))
},
	Entry("is empty", files{"README": "x"}, "^r: the release is empty"),
	Entry("is all filtered out", image(files{someFile: object("v1", "Namespace", `name: a, annotations: {include.release.openshift.io/x: "true"}`, "")}), "none of its 1 objects is for the profile"),
	Entry("lacks a folder", image(files{"manifests/README": ""}), "^r/manifests: is missing"),
	Entry("lacks metadata", files{"0000_50_a_b.yaml": configMap("a", "")}, "^r/0000_50_a_b.yaml: .*no release-metadata"),
	Entry("has a bad version", image(files{"release-manifests/release-metadata": `{"kind": "cincinnati-metadata-v0", "version": "4"}`}), "release-metadata: .*not a semantic version"),
	Entry("has two versions", image(files{"release-manifests/image-references": `{"metadata": {"name": "4.2.0"}}`}), "image-references: .*make the two agree"),
	Entry("reports its first broken file", files{"a.yaml": "a: b\nc: d: e", "b.yaml": strings.Repeat("#\n", 999) + "]"}, "^r/a.yaml:2: broken YAML"),
	Entry("has a field of the wrong type", files{"a.yaml": configMap("a", "") + configMap("b", "k: 1")}, `^r/a.yaml:7: ConfigMap "b": data has the wrong type`),
	Entry("has a template that may never end", image(files{ownFile: "{{range 999999999999}}{{end}}"}), "range and template actions"),
	Entry("has a kind in the wrong group", files{"a.yaml": object("v1", "Deployment", "name: a", "")}, `^r/a.yaml:2: no current API server has the kind "Deployment" in v1`),
	Entry("is an unrendered chart", files{"Chart.yaml": "name: a"}, "helm template"),
)

var _ = Describe("A release built in code", func() {
	account := func(name string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ServiceAccount", "metadata": map[string]any{"name": name, "generation": 1, "labels": map[string]string{"k": "v"}},
		}}
	}

	It("is sorted by file, and is rewritten as a copy", func() {
		release, err := payload.New("1.0.0", []payload.File{
			{Name: "0000_50_b.yaml", Objects: []*unstructured.Unstructured{account("b")}},
			{Name: "0000_20_x_a.yaml", Objects: []*unstructured.Unstructured{account("a")}},
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(release.Manifests).To(HaveExactElements(HaveField("Level", "20"), HaveField("Level", "")))
		rewritten, err := release.Rewrite(func(object *unstructured.Unstructured) *unstructured.Unstructured {
			if object.GetName() == "a" {
				return nil
			}
			object.SetName("c")
			return object
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(keys(rewritten)).To(Equal([]string{"ServiceAccount/c"}))
		Expect(rewritten.Image).To(Equal(release.Image))
		Expect(release.Manifests[1].Object.GetName()).To(Equal("b"))
	})

	It("is checked", func() {
		Expect(payload.New("1.0.0", []payload.File{{Name: "a", Objects: []*unstructured.Unstructured{account("")}}})).Error().To(MatchError(HavePrefix("a: the ServiceAccount has no metadata.name")))
	})
})

func FuzzLoad(f *testing.F) {
	f.Add(configMap("own", `a: "{{.ReleaseImage}}"`), object("apps/v1beta1", "Deployment", "name: a", "spec: {replicas: 1, x: 2}"))
	f.Fuzz(func(t *testing.T, own, other string) {
		release, err := load(image(files{ownFile: own, someFile: other}), payload.Options{})
		if err == nil && len(release.Manifests) == 0 || err != nil && !strings.HasPrefix(err.Error(), "r") {
			t.Fatalf("got neither manifests nor an error that names the file: %v", err)
		}
	})
}

var _ = It("A manifest can be measured by parallel runs without being written to", func() {
	pod := &unstructured.Unstructured{}
	Expect(pod.UnmarshalJSON([]byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
		"spec": {"volumes": [{"name": "scratch", "emptyDir": {"sizeLimit": "256Mi"}}]}}`))).To(Succeed())
	release, err := payload.New("", []payload.File{{Name: "pod.json", Objects: []*unstructured.Unstructured{pod}}})
	Expect(err).NotTo(HaveOccurred())
	typed := release.Manifests[0].Typed.(*corev1.Pod)
	before := typed.DeepCopy()
	Expect(typed.Size()).To(BeNumerically(">", 0))
	Expect(typed).To(Equal(before))
})
