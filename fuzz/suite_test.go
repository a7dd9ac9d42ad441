package fuzz_test

import (
	"flag"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

// TestMain makes rapid seeded and quick, unless its flags say otherwise:
// -rapid.checks=1000 -rapid.seed=0 tries more, from a random seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "10", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestFuzz(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Fuzz")
}

func run(scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Result {
	GinkgoHelper()
	result, err := scenarios.Run(scenario, options)
	Expect(err).NotTo(HaveOccurred())
	return result
}

// firstGenerated returns the first scenario, with the defect in it, whose result is wanted.
func firstGenerated(defect string, wanted func(*scenarios.Result) bool) *scenarios.Scenario {
	GinkgoHelper()
	const most = 3000
	for seed := range most {
		scenario := fuzz.Scenarios().Example(seed)
		scenario.Defects = []string{defect}
		if wanted(run(scenario, scenarios.Options{})) {
			return scenario
		}
	}
	Fail("no generated scenario shows the defect " + defect)
	return nil
}

func builtin(name string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Builtin(name)
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

func file(scenario *scenarios.Scenario) string {
	GinkgoHelper()
	text, err := scenario.Marshal()
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func parse(text string) *scenarios.Scenario {
	GinkgoHelper()
	scenario, err := scenarios.Parse("scenario.yaml", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return scenario
}

func throughFile(scenario *scenarios.Scenario) *scenarios.Scenario { return parse(file(scenario)) }
