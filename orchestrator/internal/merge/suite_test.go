package merge_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

func TestMerge(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "merge")
}

// bench is an API server and a merger with a memory.
type bench struct {
	cluster *cluster.Cluster
	clients merge.Clients
	options merge.Options
	notes   []string
}

func newBench() *bench {
	kernel := sim.New(sim.Options{SpinBudget: 1_000_000})
	c, err := cluster.New(kernel, cluster.Options{APIOnly: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(c.Close)
	connection := c.Connect(kernel.NewActor("merger"))
	b := &bench{cluster: c, clients: merge.Clients{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Mapper: connection.Mapper}}
	b.options = merge.Options{Seams: merge.Rules(seams.Merge{}), Futile: &merge.Memory{}, Explain: func(note string) { b.notes = append(b.notes, note) }}
	return b
}

// parse reads a manifest, and names it x in the default namespace unless it has a name.
func parse(text string) *payload.Manifest {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed(), text)
	if object.GetName() == "" {
		object.SetName("x")
	}
	if clusterScoped, _ := manifest.ClusterScoped(kube.KindOf(object)); !clusterScoped {
		object.SetNamespace("default")
	}
	typed, err := manifest.Typed(object)
	Expect(err).NotTo(HaveOccurred())
	return &payload.Manifest{Key: kube.KeyOf(object), Object: object, Typed: typed}
}

// try applies a manifest, and checks that this leaves the manifest as it was.
func (b *bench) try(m *payload.Manifest) (merge.Result, error) {
	GinkgoHelper()
	object, typed := m.Object.DeepCopy(), m.Typed
	if typed != nil {
		typed = typed.DeepCopyObject()
	}
	result, err := merge.Apply(context.Background(), b.clients, m, b.options)
	Expect(m.Object).To(Equal(object))
	Expect(fieldpath.Paths(m.Typed, typed)).To(BeEmpty())
	return result, err
}

func (b *bench) apply(m *payload.Manifest) merge.Result {
	GinkgoHelper()
	result, err := b.try(m)
	Expect(err).NotTo(HaveOccurred())
	return result
}

// settle applies a manifest until that changes nothing, and checks that no write follows.
func (b *bench) settle(text string) *payload.Manifest {
	GinkgoHelper()
	m := parse(text)
	for passes := 1; b.apply(m).Changed; passes++ {
		Expect(passes).To(BeNumerically("<=", 2), "still changing: %v", b.notes)
	}
	Expect(b.apply(m).Wrote).To(BeFalse(), "still writing: %v", b.notes)
	return m
}

func (b *bench) live(key sim.Key) map[string]any {
	GinkgoHelper()
	object := b.cluster.View().Get(schema.GroupKind{Group: key.Group, Kind: key.Kind}, key.Namespace, key.Name)
	Expect(object).NotTo(BeNil(), "%s does not exist", key)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	Expect(err).NotTo(HaveOccurred())
	return content
}

func (b *bench) patch(verb kube.Verb, key sim.Key, patch string) {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	Expect(err).NotTo(HaveOccurred())
	Expect(b.cluster.Write(kube.Request{
		Verb: verb, Kind: schema.GroupKind{Group: key.Group, Kind: key.Kind}, Namespace: key.Namespace, Name: key.Name,
		Patch: data, PatchType: types.MergePatchType,
	})).Error().NotTo(HaveOccurred())
}

// define serves a kind with an open schema.
func (b *bench) define(kind schema.GroupVersionKind) {
	GinkgoHelper()
	scope, plural := "Cluster", strings.ToLower(kind.Kind)+"s"
	if clusterScoped, _ := manifest.ClusterScoped(kind.GroupKind()); !clusterScoped {
		scope = "Namespaced"
	}
	b.apply(parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: ` + plural + "." + kind.Group + `, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: ` + kind.Group + `, scope: ` + scope + `, names: {kind: ` + kind.Kind + `, plural: ` + plural + `},
		versions: [{name: ` + kind.Version + `, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
}

// changes updates from one manifest to another, and lists what that changed in
// the stored object, as "path=value".
func (b *bench) changes(from, to string) []string {
	GinkgoHelper()
	key := b.settle(from).Key
	before := b.live(key)
	b.settle(to)
	var changes []string
	for _, difference := range fieldpath.Diff(before, b.live(key)) {
		if difference.Path != "metadata.resourceVersion" && difference.Path != "metadata.generation" {
			changes = append(changes, difference.Path+"="+difference.New)
		}
	}
	return changes
}

var clusterVersion = &metav1.OwnerReference{APIVersion: "config.openshift.io/v1", Kind: "ClusterVersion", Name: "version", UID: "1"}

func workload(kind, spec, pod string) string {
	return `{apiVersion: apps/v1, kind: ` + kind + `, spec: {selector: {matchLabels: {app: x}},
		template: {metadata: {labels: {app: x}}, spec: {` + pod + `}}, ` + spec + `}}`
}

const oneContainer = "containers: [{name: a, image: 'a:1'}], "

func service(spec string) string { return "{apiVersion: v1, kind: Service, spec: {" + spec + "}}" }

func job(spec string) string {
	return "{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {" + oneContainer + "restartPolicy: Never}}, " + spec + "}}"
}

func rbac(kind, body string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", " + body + "}"
}
