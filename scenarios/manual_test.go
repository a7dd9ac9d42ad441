package scenarios_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/matchers"
)

func fileText(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// fenced returns the code blocks of one language from the pages about scenarios.
func fenced(language string) (blocks []string) {
	GinkgoHelper()
	fence := regexp.MustCompile("(?ms)^```" + language + "\n(.*?)^```$")
	for _, page := range []string{"scenarios.md", "faults.md", "bug-to-test.md"} {
		for _, match := range fence.FindAllStringSubmatch(fileText("../docs/"+page), -1) {
			blocks = append(blocks, match[1])
		}
	}
	Expect(blocks).NotTo(BeEmpty())
	return blocks
}

var _ = Describe("The manual", func() {
	It("has scenarios that do what they declare", func() {
		for _, block := range fenced("yaml") {
			name, _, _ := strings.Cut(strings.TrimPrefix(block, "# "), "\n")
			scenario, err := scenarios.Parse(name, []byte(block))
			Expect(err).NotTo(HaveOccurred())
			for _, variant := range scenario.VariantNames() {
				for seed := uint64(1); seed <= *replaySeeds; seed++ {
					Expect(scenarios.Run(scenario, scenarios.Options{Variant: variant, Seed: seed})).To(matchers.Pass())
				}
			}
		}
		Expect(fenced("yaml")).To(ContainElement(fileText("testdata/dropped-env.yaml")))
	})

	It("has Go examples that are run as tests", func() {
		for _, block := range fenced("go") {
			Expect(fileText("manual_examples_test.go")).To(ContainSubstring(block))
		}
	})

	It("has conditions that hold at some time in an update of the example releases", func() {
		scenario := &scenarios.Scenario{
			Releases: []scenarios.Release{{Path: "example/1.0.0"}, {Path: "example/1.1.0"}},
			Steps:    []scenarios.Step{{Install: "example/1.0.0"}, {Update: "example/1.1.0"}},
		}
		for line := range strings.Lines(strings.Join(fenced("cel"), "")) {
			scenario.Checks = append(scenario.Checks, scenarios.Check{Name: line, Eventually: line})
		}
		Expect(scenarios.Run(scenario, scenarios.Options{})).To(matchers.Pass())
	})

	It("names every field, fault and built-in scenario", func() {
		type object struct{ Properties map[string]json.RawMessage }
		var schema struct {
			object
			Definitions map[string]object `json:"$defs"`
		}
		Expect(json.Unmarshal(generateSchema(), &schema)).To(Succeed())
		// A taint is Kubernetes's own.
		delete(schema.Definitions, "Taint")
		schema.Definitions["Scenario"] = schema.object

		var names []string
		for _, fault := range faults.Types() {
			names = append(names, string(fault))
		}
		for _, definition := range schema.Definitions {
			for field := range definition.Properties {
				names = append(names, field)
			}
		}
		for _, scenario := range scenarios.Library() {
			names = append(names, scenario.Name)
		}
		pages := fileText("../docs/scenarios.md") + fileText("../docs/faults.md")
		for _, name := range names {
			Expect(strings.Contains(pages, "`"+name+"`")).To(BeTrue(), "the manual does not name %s", name)
		}
	})
})
