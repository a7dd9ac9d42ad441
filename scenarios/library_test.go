package scenarios_test

import (
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/scenarios/matchers"
)

var replaySeeds = flag.Uint64("replay-seeds", 3, "how many seeds of each built-in variant to run")

// reportedBugs gives the defect that puts each back, and the invariant that it breaks.
var reportedBugs = []struct{ name, defect, breaks string }{
	{"duplicate-named-port", "keep-dropped-ports", "unique-port-names"},
	{"overrides-block-update", "overrides-allow-patch", "blocked-never-starts"},
	{"prometheus-outage", "unprotected-prometheus", "available"},
	{"statefulset-revision-churn", "unordered-revisions", "quiescent"},
	{"unknown-error-status", "opaque-errors", "honest-status"},
}

var _ = Describe("The library", func() {
	for _, scenario := range scenarios.Library() {
		for _, variant := range scenario.Variants {
			It("replays "+scenario.Name+" "+variant.Name, func() {
				for seed := uint64(1); seed <= *replaySeeds; seed++ {
					Expect(scenarios.Run(scenario, scenarios.Options{Variant: variant.Name, Seed: seed})).To(matchers.Pass())
				}
			})
		}
	}

	It("shows each failure and its fix, and excuses nothing", func() {
		files, err := os.ReadDir("library")
		Expect(err).NotTo(HaveOccurred())
		Expect(scenarios.Library()).To(HaveLen(len(files)))
		for _, scenario := range scenarios.Library() {
			Expect(scenarios.Builtin(scenario.Name)).To(HaveField("Name", scenario.Name))
			Expect(scenario.Report).To(HavePrefix("https://"), scenario.Name)
			Expect(scenario.Description).NotTo(BeEmpty(), scenario.Name)
			Expect(scenario.Allow).To(BeEmpty(), scenario.Name)
			Expect(scenario.Variants).To(HaveEach(HaveField("Allow", BeEmpty())), scenario.Name)
			Expect(scenario.Resolve("as-reported")).To(HaveField("Expect.Violations", Not(BeEmpty())), scenario.Name)
			Expect(scenario.Resolve("fixed")).To(And(HaveField("Expect.Violations", BeEmpty()), HaveField("Defects", BeEmpty())), scenario.Name)
		}
	})

	It("advises moving a replica where two share a node and its zone", func() {
		scenario, err := scenarios.Builtin("prometheus-outage")
		Expect(err).NotTo(HaveOccurred())
		Expect(scenarios.Run(scenario, scenarios.Options{Variant: "budget-alone"})).To(
			HaveField("Violations", ContainElement(HaveField("Advice", ContainSubstring("move one replica")))))
	})

	for _, bug := range reportedBugs {
		It("fails the fixed "+bug.name+" when its defect is put back", func() {
			scenario, err := scenarios.Builtin(bug.name)
			Expect(err).NotTo(HaveOccurred())
			result, err := scenarios.Run(scenario, scenarios.Options{Variant: "fixed", Defects: []string{bug.defect}})
			Expect(err).NotTo(HaveOccurred())
			Expect(result).To(matchers.Violate(bug.breaks))
			Expect(result).NotTo(matchers.Pass())
			Expect(scenarios.Run(scenario, scenarios.Options{Variant: "fixed"})).NotTo(matchers.Violate(bug.breaks))
		})
	}

	It("gives an endless drain one verdict, also when the run ends between two evictions", func() {
		scenario, err := scenarios.Builtin("tolerate-all-returns-to-cordoned-node")
		Expect(err).NotTo(HaveOccurred())
		// The pod is then never ready.
		scenario.Cluster.Timings.PodStart = scenarios.Range{Min: 10 * time.Minute, Max: 10 * time.Minute}
		Expect(scenarios.Run(scenario, scenarios.Options{Variant: "as-reported"})).To(matchers.Pass())
	})

	It("gives each caller its own copy", func() {
		scenarios.Library()[0].Variants[0].Name = "changed"
		Expect(scenarios.Library()[0].Variants[0].Name).To(Equal("as-reported"))
	})

	It("knows no other name", func() {
		for _, name := range []string{"", "nope", "../library/overlapping-pdbs"} {
			Expect(scenarios.Builtin(name)).Error().To(MatchError(ContainSubstring("unknown scenario")))
		}
	})
})

var _ = Describe("The example releases", func() {
	example := &scenarios.Scenario{
		Releases: []scenarios.Release{{Path: "example/1.0.0"}, {Path: "example/1.1.0"}},
		Steps:    []scenarios.Step{{Install: "example/1.0.0"}, {Update: "example/1.1.0"}},
	}

	It("update without so much as a warning", func() {
		for seed := uint64(1); seed <= *replaySeeds; seed++ {
			Expect(scenarios.Run(example, scenarios.Options{Seed: seed, Strict: true})).To(matchers.Pass())
		}
	})

	It("show a merger that keeps dropped ports", func() {
		Expect(scenarios.Run(example, scenarios.Options{Defects: []string{"keep-dropped-ports"}})).To(And(
			matchers.HaveOutcome(invariant.Completed), matchers.Violate("service-targets", "Service/autoscaler/autoscaler-operator")))
	})
})

func BenchmarkFixedReplay(b *testing.B) {
	for _, bug := range reportedBugs {
		b.Run(bug.name, func(b *testing.B) {
			scenario, err := scenarios.Builtin(bug.name)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for seed := uint64(0); b.Loop(); seed++ {
				if result, err := scenarios.Run(scenario, scenarios.Options{Variant: "fixed", Seed: 1 + seed%50}); err != nil || !result.AsExpected {
					b.Fatalf("seed %d was not as expected: %v", 1+seed%50, err)
				}
			}
		})
	}
}
