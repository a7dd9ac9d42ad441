package manifest_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/internal/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "manifest")
}

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é\n    😀\n"

func one(text string) *unstructured.Unstructured {
	GinkgoHelper()
	docs, _, err := manifest.Parse("a.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	Expect(docs).To(HaveLen(1))
	return docs[0].Object
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return bomb
}

var _ = Describe("Parse", func() {
	DescribeTable("reads a re-saved file alike", func(codec encoding.Encoding, lineEnd string) {
		data, err := codec.NewEncoder().Bytes([]byte(strings.ReplaceAll(configMap, "\n", lineEnd)))
		Expect(err).NotTo(HaveOccurred())
		Expect(one(string(data))).To(Equal(one(configMap)))
		Expect(io.ReadAll(manifest.TextReader(iotest.OneByteReader(bytes.NewReader(data))))).To(BeEquivalentTo(configMap))
	},
		Entry("CRLF", unicode.UTF8, "\r\n"),
		Entry("CR", unicode.UTF8, "\r"),
		Entry("a byte order mark", unicode.UTF8BOM, "\n"),
		Entry("UTF-16 from PowerShell", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n"),
		Entry("big-endian UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "\n"),
	)

	DescribeTable("says how to save a file in", func(codec encoding.Encoding) {
		data, err := codec.NewEncoder().Bytes([]byte(configMap))
		Expect(err).NotTo(HaveOccurred())
		Expect(manifest.Parse("a.yaml", data)).Error().To(MatchError(MatchRegexp("^a.yaml:1: .*UTF-32.*save it as UTF-8")))
	},
		Entry("little-endian UTF-16 with no mark", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		Entry("big-endian UTF-16 with no mark", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		Entry("little-endian UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		Entry("big-endian UTF-32", utf32.UTF32(utf32.BigEndian, utf32.UseBOM)),
	)

	DescribeTable("reads a block scalar at the very end as kubectl does", func(style string) {
		text := strings.TrimSuffix(strings.Replace(configMap, "|", style, 1), "\n")
		var want map[string]any
		Expect(kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096).Decode(&want)).To(Succeed())
		Expect(one(text).Object).To(Equal(want))
	}, Entry(nil, "|"), Entry(nil, "|-"), Entry(nil, "|+"), Entry(nil, ">"))

	It("loses nothing of lists and objects that were appended to one file", func() {
		const list = "apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: %s}}\nkind: List\nmetadata: {}\n"
		docs, warnings, err := manifest.Parse("a.yaml", fmt.Appendf(nil, list+list+configMap, "b", "c"))
		Expect(err).NotTo(HaveOccurred())
		Expect(docs).To(HaveExactElements(HaveField("Object.GetName()", "b"), HaveField("Object.GetName()", "c"), HaveField("Line", 11)))
		Expect(warnings).To(ConsistOf(HavePrefix("a.yaml:11: an object begins with no ---")))
		Expect(one(configMap + "apiVersion: v1\n")).To(Equal(one(configMap)))
	})

	It("does not quote a value that was taken for an alias", func() {
		_, _, err := manifest.Parse("a.yaml", []byte("kind: Secret\nstringData:\n  password: *hunter2\n"))
		Expect(err).To(MatchError(And(HavePrefix("a.yaml:3: "), ContainSubstring("put it in quotes"), Not(ContainSubstring("hunter2")))))
	})

	It("bounds the values of each document, not of the file", func() {
		document := configMap + "  more: '" + strings.Repeat(",", 1_600_000) + "'\n---\n"
		docs, _, err := manifest.Parse("a.yaml", []byte(document+document))
		Expect(err).NotTo(HaveOccurred())
		Expect(docs).To(HaveLen(2))
		Expect(manifest.Parse("a.yaml", []byte(document+strings.Repeat("- a\n", 3_000_001)))).Error().To(MatchError(MatchRegexp("^a.yaml:10: .*limit of 3,000,000")))
	})

	It("reads the tabs and escapes of JSON, and YAML in flow style", func() {
		Expect(one("{\n\t\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"a\"},\"data\":{\"text\":\"\\u00e9\\n\\ud83d\\ude00\\n\"}}")).To(Equal(one(configMap)))
		Expect(one(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: "é\n😀\n"},}`)).To(Equal(one(configMap)))
	})

	It("unpacks lists, drops empty documents and knows each object's line", func() {
		docs, _, err := manifest.Parse("a.yaml", []byte("---\n# nothing\n---\napiVersion: apps/v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: DeploymentList\n---\n"+configMap))
		Expect(err).NotTo(HaveOccurred())
		var found []string
		for _, doc := range docs {
			found = append(found, fmt.Sprint(doc.Object.GetAPIVersion(), " ", doc.Object.GetKind(), " ", doc.Line))
		}
		Expect(found).To(Equal([]string{"apps/v1 Deployment 6", "apps/v1 Deployment 7", "v1 ConfigMap 10"}))
	})

	It("warns of a repeated key, and takes its last value", func() {
		docs, warnings, err := manifest.Parse("a.yaml", []byte(configMap+"data: {b: c}\n"))
		Expect(err).NotTo(HaveOccurred())
		Expect(docs[0].Object.Object["data"]).To(Equal(map[string]any{"b": "c"}))
		Expect(warnings).To(ConsistOf(`a.yaml:9: the key "data" is repeated; its last value is used`))
	})

	It("gives scalars, keys and merges the meaning that kubectl's library does", func() {
		for _, value := range append(strings.Fields(`yes No on y n true TRUE tRue ~ null 0644 0o17 0x1F 0b11 08 1_000 +1 -1 1.0 1.5 1e3 .5 1. 1.2.3 1:30
			2001-01-01 2001-01-01T00:00:00Z 9223372036854775807 18446744073709551615 1e999 500m 25% -a "yes" '1' = nope`),
			"", "!!str 1", "!!float 1", `!!int "2"`, "!!binary aGk=", "{on: 1, 2: 2, n: 3}", "[&m {a: 1, b: 2}, {<<: *m, b: 3}, {b: 3, <<: [{a: 0}, *m]}]") {
			text := configMap + "value: " + value + "\n"
			data, err := yaml.YAMLToJSON([]byte(text))
			Expect(err).NotTo(HaveOccurred())
			var want map[string]any
			Expect(json.Unmarshal(data, &want)).To(Succeed())
			Expect(one(text).Object).To(Equal(want), value)
		}
	})

	DescribeTable("names the line and the cause", func(text, message string) {
		Expect(manifest.Parse("a.yaml", []byte(text))).Error().To(MatchError(MatchRegexp("^a.yaml:" + message)))
	},
		Entry("broken YAML", "a: b\nc: d: e\n", "2: broken YAML"),
		Entry("truncated JSON", "{\n\"a\": [1,\n2", `\d: broken JSON: the file ends too early`),
		Entry("Latin-1", "a: b\n# caf\xe9\n", "2: .*save it as UTF-8"),
		Entry("a control character", "a: b\n\nc: \x01\n", "3: broken YAML"),
		Entry("prose", "hello\n", "1: found text where a Kubernetes object should be"),
		Entry("no kind", configMap+"---\napiVersion: v1\n", "10: the object has no kind"),
		Entry("no apiVersion", "kind: Pod\nmetadata: {name: a}\n", `1: Pod "a" has no apiVersion`),
		Entry("no name", "apiVersion: v1\nkind: Pod\nmetadata: {}\n", "1: the Pod has no metadata.name"),
		Entry("a label that is no text", "apiVersion: a.b/v1\nkind: K\nmetadata: {name: a, labels: {v: 1.0}}\n", `1: .*metadata.labels\[v\].*put it in quotes`),
		Entry("a label that conversion copies", "{apiVersion: apps/v1beta1, kind: Deployment, metadata: {name: a}, spec: {template: {metadata: {labels: {v: 1}}}}}", `1: .*labels\[v\]`),
		Entry("a template", configMap+"x: {{ .Values.x }}\n", "9: .*render it first"),
		Entry("infinity", configMap+"x: .inf\n", "9: .inf is not a number"),
		Entry("deep YAML", "a: "+strings.Repeat("[", 300)+strings.Repeat("]", 300), "1: nesting is deeper than the limit"),
		Entry("very deep JSON", strings.Repeat("[", 100_000), "1: nesting is deeper than the limit"),
		Entry("an alias bomb", aliasBomb(), `\d+: YAML aliases expand past the limit`),
		Entry("an alias loop", "a: &a [*a]\n", "1: a YAML alias is inside its own anchor"),
	)
})

var _ = Describe("Typed", func() {
	const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec: "

	It("is nil for a custom kind", func() {
		Expect(manifest.Typed(one("apiVersion: a.b/v1\nkind: K\nmetadata: {name: a}"))).To(BeNil())
	})

	It("prunes unknown fields from both forms", func() {
		object := one(deployment + "{replicas: 2, Paused: true, template: {spec: {containers: [{name: c, a.b: 1}]}}}")
		typed, dropped, err := manifest.Prune(object)
		Expect(err).NotTo(HaveOccurred())
		Expect(dropped).To(ConsistOf("spec.Paused", "spec.template.spec.containers[0].a.b"))
		Expect(typed.(*appsv1.Deployment).Spec).To(And(HaveField("Replicas", HaveValue(BeEquivalentTo(2))), HaveField("Paused", false)))
		Expect(object).To(Equal(one(deployment + "{replicas: 2, template: {spec: {containers: [{name: c}]}}}")))
	})

	DescribeTable("names a field of the wrong type", func(text, message string) {
		Expect(manifest.Typed(one(text))).Error().To(MatchError(MatchRegexp(message)))
	},
		Entry("text for a number", deployment+`{replicas: "2"}`, `spec.replicas has the wrong type \(string\) and must be a whole number`),
		Entry("a number that would wrap", deployment+"{replicas: 4294967297}", "spec.replicas .* at most 32 bits"),
		Entry("a number for text", deployment+"{template: {spec: {containers: [{env: [{value: 1}]}]}}}", "containers.env.value .* put it in quotes"),
		Entry("a version that never was", "apiVersion: apps/v2\nkind: Deployment\nmetadata: {name: a}", "use apps/v1"),
	)
})

func FuzzParse(f *testing.F) {
	for _, seed := range []string{configMap, `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a"}}]}`, "a: &a {b: 1}\n<<: *a\n", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	for _, conversion := range conversions {
		f.Add([]byte(conversion.old))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, _, err := manifest.Parse("a.yaml", data)
		if err != nil && !strings.HasPrefix(err.Error(), "a.yaml") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, doc := range docs {
			// DeepCopy panics on a value that JSON does not have.
			if _, _, _ = manifest.Prune(doc.Object.DeepCopy()); manifest.Check(doc.Object) != nil {
				t.Fatalf("accepted %v", doc.Object)
			}
		}
	})
}
