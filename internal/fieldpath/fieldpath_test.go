package fieldpath_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/internal/fieldpath"
)

func TestFieldPath(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "fieldpath")
}

func parse[T any](text string) T {
	GinkgoHelper()
	var value T
	Expect(yaml.UnmarshalStrict([]byte(text), &value)).To(Succeed())
	return value
}

func loose(text string) map[string]any { return parse[map[string]any](text) }

func container(fields string) string { return "spec: {containers: [{name: a, " + fields + "}]}" }

type d = fieldpath.Difference

var _ = DescribeTable("Diff gives the same answer for typed and unstructured pods",
	func(a, b string, want ...d) {
		Expect(fieldpath.Diff(parse[*corev1.Pod](a), parse[*corev1.Pod](b))).To(ConsistOf(want))
		Expect(fieldpath.Diff(loose(a), loose(b))).To(ConsistOf(want))
		Expect(fieldpath.Diff(&unstructured.Unstructured{Object: loose(a)}, loose(b))).To(ConsistOf(want))
	},
	Entry("a named port", container("ports: [{name: m, containerPort: 1}]"), container("ports: [{name: m, containerPort: 2}]"),
		d{"spec.containers[a].ports[m].containerPort", "1", "2"}),
	Entry("an unnamed port", container("ports: [{containerPort: 1}]"), container(""),
		d{"spec.containers[a].ports[1/TCP]", `{"containerPort":1}`, ""}),
	Entry("a repeated key", container("env: [{name: X}, {name: X, value: p}]"), container("env: [{name: X}, {name: X, value: q}]"),
		d{"spec.containers[a].env[X#2].value", "p", "q"}),
	Entry("a list with no key", container("args: [p, q]"), container("args: [p, r, s]"),
		d{"spec.containers[a].args[1]", "q", "r"}, d{"spec.containers[a].args[2]", "", "s"}),
	Entry("a keyed list in another order", "spec: {volumes: [{name: a}, {name: b}]}", "spec: {volumes: [{name: b}, {name: a}]}"),
	Entry("env in another order", container("env: [{name: A}, {name: B}]"), container("env: [{name: B}, {name: A}]"),
		d{"spec.containers[a].env", `["A","B"]`, `["B","A"]`}),
	Entry("a key with dots", "spec: {nodeSelector: {a.b/c: '', d: e}}", "spec: {nodeSelector: {d: f}}",
		d{"spec.nodeSelector[a.b/c]", "", ""}, d{"spec.nodeSelector.d", "e", "f"}),
	Entry("equal quantities", container("resources: {limits: {cpu: 0.5, memory: 1Gi}}"), container("resources: {limits: {cpu: 500m, memory: 1024Mi}}")),
	Entry("unequal quantities", container("resources: {limits: {cpu: 1}}"), container("resources: {limits: {cpu: 500m}}"),
		d{"spec.containers[a].resources.limits.cpu", "1", "500m"}),
	Entry("text that looks like a quantity", container("args: ['1000m']"), container("args: ['1']"), d{"spec.containers[a].args[0]", "1000m", "1"}),
	Entry("an empty list and none", container("args: []"), container("")),
	Entry("an empty block and none", "spec: {volumes: [{name: a, emptyDir: {}}]}", "spec: {volumes: [{name: a}]}", d{"spec.volumes[a].emptyDir", "{}", ""}),
	Entry("false and unset", "spec: {hostUsers: false}", "spec: {}", d{"spec.hostUsers", "false", ""}),
	Entry("a number and a name", container("livenessProbe: {tcpSocket: {port: 80}}"), container("livenessProbe: {tcpSocket: {port: web}}"),
		d{"spec.containers[a].livenessProbe.tcpSocket.port", "80", "web"}),
)

var _ = Describe("Diff", func() {
	It("compares a typed object with an unstructured one", func() {
		Expect(fieldpath.Diff(parse[*corev1.ConfigMap]("data: {a: b}"), loose("{metadata: {}, data: {a: c}}"))).To(ConsistOf(d{"data.a", "b", "c"}))
	})
	It("takes absent objects and values of different shapes", func() {
		Expect(fieldpath.Diff(nil, (*corev1.Pod)(nil))).To(BeEmpty())
		Expect(fieldpath.Diff(nil, loose("a: b"))).To(ConsistOf(d{"", "", `{"a":"b"}`}))
		Expect(fieldpath.Diff(loose("ports: [p]"), loose("ports: {p: q}"))).To(ConsistOf(d{"ports", `["p"]`, `{"p":"q"}`}))
	})
	It("does not enter what both sides share", func() {
		endless := map[string]any{}
		endless["again"] = endless
		Expect(fieldpath.Diff(map[string]any{"a": endless, "b": "p"}, map[string]any{"a": endless, "b": "q"})).To(ConsistOf(d{"b", "p", "q"}))
	})
})

var _ = Describe("Paths", func() {
	It("counts the order of keyed lists", func() {
		Expect(fieldpath.Paths(loose("volumes: [{name: a}, {name: b}]"), loose("volumes: [{name: b}, {name: a}]"))).To(ConsistOf("volumes"))
	})
	It("takes a schema as one field", func() {
		Expect(fieldpath.Paths(loose("openAPIV3Schema: {a: 1, b: 1}"), loose("openAPIV3Schema: {a: 2, b: 2}"))).To(ConsistOf("openAPIV3Schema"))
	})
})

var _ = DescribeTable("Equal",
	func(a, b any, want bool) {
		Expect(fieldpath.Equal(a, b)).To(Equal(want))
		Expect(fieldpath.Equal(b, a)).To(Equal(want))
	},
	Entry("a number in two forms", int64(1), 1.0, true),
	Entry("a number and its text", int64(1), "1", false),
	Entry("text and a map", "a", map[string]any{}, false),
	Entry("null and absent", map[string]any{"a": nil}, map[string]any{"b": nil}, false),
	Entry("nested copies", map[string]any{"a": []any{true}}, map[string]any{"a": []any{true}}, true),
)
