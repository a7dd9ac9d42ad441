package scenarios_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
)

const (
	fileHeader = "apiVersion: upsim/v1\nkind: Scenario\n"
	// fileStart is three lines, so what follows it is on line 4.
	fileStart = fileHeader + "steps: [{updateNodes: true}]\n"
)

func scenarioDiff(want, got *scenarios.Scenario, options ...cmp.Option) string {
	return cmp.Diff(want, got, cmpopts.IgnoreUnexported(scenarios.Scenario{}), cmp.Options(options))
}

var _ = Describe("A scenario file", func() {
	DescribeTable("with a mistake gives its line, field and cause",
		func(text, want string) {
			Expect(scenarios.Parse("s.yaml", []byte(text))).Error().To(MatchError(HavePrefix(want)))
		},
		Entry("empty", "# nothing\n", "s.yaml: the file is empty"),
		Entry("a list", "- a\n", "s.yaml:1: the file holds a list"),
		Entry("no kind", "name: x\n", "s.yaml:1: kind: missing"),
		Entry("manifests", "apiVersion: v1\nkind: Pod\n---\na: b\n", `s.yaml:2: kind: found the text "Pod"`),
		Entry("another version", "apiVersion: upsim/v2\nkind: Scenario\n", `s.yaml:1: apiVersion: found the text "upsim/v2"`),
		Entry("broken YAML", fileStart+"name: 'x\n", "s.yaml:4: broken YAML"),
		Entry("a second document", fileStart+"---\nname: x\n", "s.yaml:5: a second document"),
		Entry("a misspelt field", fileHeader+"steps:\n- fault:\n    nod: x\n", `s.yaml:5: steps[0].fault.nod: unknown field; did you mean "node"?`),
		Entry("a field in the wrong case", fileStart+"Name: x\n", `s.yaml:4: Name: unknown field; did you mean "name"?`),
		Entry("a field like no other", fileStart+"expect: {colour: red}\n", "s.yaml:4: expect.colour: unknown field; the fields here are outcome, "),
		Entry("rules for a dump", fileStart+"cluster: {snapshot: dump, checkRules: true}\n", "s.yaml:4: cluster.checkRules: the rules know only"),
		Entry("a repeated field", fileStart+"steps: []\n", "s.yaml:4: steps: repeated; it is also on line 3"),
		Entry("an unquoted version", fileStart+"releases:\n- version: 4.10\n", "s.yaml:5: releases[0].version: found the number 4.10, but this must be text: put it in quotes"),
		Entry("an unquoted yes", fileStart+"cluster: {pools: [{labels: {a: yes}}]}\n", `s.yaml:4: cluster.pools[0].labels["a"]: found the boolean yes`),
		Entry("a quoted number", fileStart+"seed: '7'\n", `s.yaml:4: seed: found the text "7"`),
		Entry("a negative seed", fileStart+"seed: -1\n", "s.yaml:4: seed: found the number -1"),
		Entry("a fraction", fileStart+"cluster: {pools: [{nodes: 2.5}]}\n", "s.yaml:4: cluster.pools[0].nodes: found the number 2.5, but this must be a whole number"),
		Entry("an empty floor", fileStart+"floors:\n  '*':\n", `s.yaml:5: floors["*"]: found nothing`),
		Entry("an empty step", fileHeader+"steps:\n-\n", "s.yaml:4: steps[0]: found nothing, but this must be a mapping"),
		Entry("text for a list", fileStart+"allow: available\n", `s.yaml:4: allow: found the text "available", but this must be a list`),
		Entry("a duration with no unit", fileHeader+"steps: [{at: 90}]\n", `s.yaml:3: steps[0].at: "90" is not a duration`),
		Entry("a bad quantity", fileStart+"cluster: {pools: [{memory: 16GB}]}\n", `s.yaml:4: cluster.pools[0].memory: found the text "16GB", but this must be a quantity`),
		Entry("a vast quantity", fileStart+"cluster: {pools: [{cpu: '1e-999999999'}]}\n", "s.yaml:4: cluster.pools[0].cpu: found"),
		Entry("a patch that is a list", fileHeader+"steps: [{patch: {with: [a]}}]\n", "s.yaml:3: steps[0].patch.with: found a list, but this must be a mapping"),
		Entry("an object with no name", fileStart+"cluster:\n  objects:\n  - {apiVersion: v1, kind: Pod}\n", "s.yaml:6: cluster.objects[0]: the Pod has no metadata.name"),
		Entry("a misspelt field of an object", fileStart+"cluster:\n  objects:\n  - apiVersion: v1\n    kind: Pod\n    metadata: {name: a}\n    sepc: {}\n",
			"s.yaml:9: cluster.objects[0].sepc: unknown field of a Pod"),
		Entry("a repeated key in an object", fileStart+"releases:\n- files:\n    x.yaml:\n    - kind: Pod\n      kind: Pod\n", `s.yaml:8: releases[0].files["x.yaml"][0].kind: repeated`),
		Entry("a version in an object", fileStart+"cluster:\n  objects:\n  - status: {version: 4.20}\n", "s.yaml:6: cluster.objects[0].status.version: 4.20 would be read as the number 4.2"),
		Entry("an alias in itself", fileStart+"allow: &a [*a]\n", "s.yaml:4: a YAML alias is inside its own anchor"),
		Entry("deep nesting", fileStart+"allow: "+strings.Repeat("[", 500)+strings.Repeat("]", 500), "s.yaml:4: nesting is deeper"),
		Entry("a bad value", fileHeader+"steps:\n- updateNodes: true\n- fault:\n    type: gremlins\n", `s.yaml:6: steps[1].fault.type: "gremlins" is not one of`),
		Entry("a value that is left out", fileStart+"cluster:\n  pools:\n  - name: a\n", "s.yaml:6: cluster.pools[0].nodes: must be at least 1"),
		Entry("a bad condition", fileStart+"checks:\n- name: a\n  always: redy()\n", "s.yaml:6: checks[0].always: undeclared reference to 'redy'"),
	)

	It("means the same however it is saved", func() {
		original, err := os.ReadFile("library/webhook-blocks-own-pods.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(string(original)).To(ContainSubstring("<<: *"))
		want, err := scenarios.Parse("s.yaml", original)
		Expect(err).NotTo(HaveOccurred())

		asJSON, err := yaml.YAMLToJSON(original)
		Expect(err).NotTo(HaveOccurred())
		sorted, err := yaml.JSONToYAML(asJSON)
		Expect(err).NotTo(HaveOccurred())
		crlf := []byte(strings.ReplaceAll(string(original), "\n", "\r\n"))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
		Expect(err).NotTo(HaveOccurred())
		for name, data := range map[string][]byte{
			"JSON": asJSON, "sorted keys": sorted, "CRLF": crlf, "UTF-16": wide,
			"a byte order mark": append([]byte("\ufeff"), original...), "document marks": []byte("---\n" + string(original) + "---\n# end\n"),
		} {
			got, err := scenarios.Parse("s.yaml", data)
			Expect(err).NotTo(HaveOccurred(), name)
			Expect(scenarioDiff(want, got)).To(BeEmpty(), name)
		}
	})

	It("names a file that it cannot read", func() {
		Expect(scenarios.Load("no-such.yaml")).Error().To(MatchError(ContainSubstring("no-such.yaml")))
		Expect(scenarios.Load("library")).Error().To(MatchError(ContainSubstring("library")))
		Expect(scenarios.Parse("big.yaml", make([]byte, 33<<20))).Error().To(MatchError("big.yaml: larger than the limit of 32 MiB for a scenario"))
	})

	It("is written compactly, with what names a thing first", func() {
		const text = fileHeader + `name: demo
seed: 18446744073709551615
releases:
- version: 1.0.0
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {build: "4.10", ok: "yes"}}
    spec:
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: example.com/web:1}]}}
steps: [{install: 1.0.0}, {after: 1h30m, overrides: []}]
checks: [{name: up, always: 'ready("Deployment/default/web") > 0'}]
variants: [{name: default-pools, cluster: {pools: []}}]
`
		scenario, err := scenarios.Parse("s.yaml", []byte(text))
		Expect(err).NotTo(HaveOccurred())
		saved, err := scenario.Marshal()
		Expect(err).NotTo(HaveOccurred())
		Expect(string(saved)).To(Equal(text))
	})

	It("finds its paths from its own folder, also when saved elsewhere", func() {
		scenario, err := scenarios.Parse("example/s.yaml", []byte(fileHeader+`releases: [{path: ./1.0.0}]
variants: [{name: v, releases: [{path: ./1.1.0}], steps: [{install: ./1.0.0}, {update: ./1.1.0}]}]`))
		Expect(err).NotTo(HaveOccurred())
		saved, err := scenario.Marshal()
		Expect(err).NotTo(HaveOccurred())
		Expect(scenario.Variants[0].Steps[0].Install).To(Equal("./1.0.0"), "Marshal must not change the scenario")

		elsewhere := filepath.Join(GinkgoT().TempDir(), "s.yaml")
		Expect(os.WriteFile(elsewhere, saved, 0o600)).To(Succeed())
		moved, err := scenarios.Load(elsewhere)
		Expect(err).NotTo(HaveOccurred())
		for _, each := range []*scenarios.Scenario{scenario, moved} {
			Expect(scenarios.Run(each, scenarios.Options{Variant: "v"})).To(HaveField("To", "1.1.0"))
		}
	})

	It("reads back as it was written, whatever it holds", func() {
		generator := rapid.Custom(anyScenario)
		for seed := range 300 {
			want := generator.Example(seed)
			saved, err := want.Marshal()
			Expect(err).NotTo(HaveOccurred())
			got, err := scenarios.Parse("s.yaml", saved)
			Expect(err).NotTo(HaveOccurred(), "%s", saved)
			Expect(scenarioDiff(want, got)).To(BeEmpty(), "%s", saved)
		}
	})

	It("keeps a step that removes the overrides", func() {
		saved, err := (&scenarios.Scenario{Steps: []scenarios.Step{{Overrides: new([]api.Override)}}}).Marshal()
		Expect(err).NotTo(HaveOccurred())
		Expect(string(saved)).To(Equal(fileHeader + "steps: [{overrides: []}]\n"))
	})
})

// anyText favours what YAML would take for something else.
var anyText = rapid.OneOf(
	rapid.String(),
	rapid.StringMatching(`[-a0 :#,?\[\]{}&*!|>'"%@.e_\n\\]{0,6}`),
	rapid.SampledFrom([]string{"yes", "No", "n", "null", "~", "4.10", "1e3", "0x1F", "0o7", "1_000", "1:30", "2030-01-02", "<<", "---", ".inf", strings.Repeat("k", 1200)}),
)

func anyValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 4+min(depth, 1)*3).Draw(t, "type") {
	case 0:
		return rapid.SampledFrom([]any{nil, true, false, 0.25, -1.5e-9, 1e300}).Draw(t, "constant")
	case 1:
		return rapid.Int64().Draw(t, "number")
	case 2, 3, 4:
		return anyText.Draw(t, "text")
	case 5:
		return append([]any{}, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any { return anyValue(t, depth-1) }), 0, 5).Draw(t, "list")...)
	}
	return anyMapping(t, depth-1)
}

func anyMapping(t *rapid.T, depth int) map[string]any {
	return rapid.MapOfN(anyText, rapid.Custom(func(t *rapid.T) any { return anyValue(t, depth) }), 0, 5).Draw(t, "mapping")
}

func anyScenario(t *rapid.T) *scenarios.Scenario {
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}, "spec": anyMapping(t, 3),
	}}
	patch, err := json.Marshal(anyMapping(t, 2))
	if err != nil {
		t.Fatal(err)
	}
	duration := time.Duration(rapid.Int64Range(1, int64(1000*time.Hour)).Draw(t, "duration"))
	return &scenarios.Scenario{
		Name: anyText.Draw(t, "name"), Description: anyText.Draw(t, "description"), Seed: rapid.Uint64Range(0, math.MaxUint64).Draw(t, "seed"),
		Cluster: scenarios.Cluster{
			Pools: []scenarios.Pool{{
				Name: "worker", Nodes: 1, MaxUnavailable: new(intstr.Parse(rapid.SampledFrom([]string{"2", "10%"}).Draw(t, "limit"))),
				CPU: resource.NewMilliQuantity(rapid.Int64Range(1, 1e6).Draw(t, "cpu"), resource.DecimalSI),
			}},
			Timings: scenarios.Timings{Reboot: scenarios.Range{Min: duration, Max: 2 * duration}},
		},
		Releases: []scenarios.Release{{Version: "1.0.0", Files: map[string][]*unstructured.Unstructured{anyText.Draw(t, "file") + ".yaml": {object}}}},
		Steps:    []scenarios.Step{{After: scenarios.Duration(duration), Patch: &scenarios.Patch{Object: "Widget/w", With: patch}}},
	}
}
