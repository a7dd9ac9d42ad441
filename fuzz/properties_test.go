package fuzz_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// property says how a run breaks it, if it does.
type property func(*scenarios.Result) (breaches []string)

var (
	noDuplicateNamedPorts     = keeps("unique-port-names", "")
	prometheusAlwaysAvailable = keeps("available", "/prometheus")
	blockedUpdateNeverStarts  = keeps("blocked-never-starts", "")
	everyInvariantHolds       = property(func(result *scenarios.Result) []string { return result.Surprises })
)

// keeps is the property that no subject whose name ends so violates an invariant.
func keeps(name, suffix string) property {
	return func(result *scenarios.Result) (breaches []string) {
		for _, violation := range result.Violations {
			if violation.Invariant == name && strings.HasSuffix(violation.Subject, suffix) {
				breaches = append(breaches, violation.Subject+" "+violation.Message)
			}
		}
		return breaches
	}
}

func (p property) check(t *rapid.T) {
	scenario := fuzz.Scenarios().Draw(t, "scenario")
	result, err := scenarios.Run(scenario, scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if breaches := p(result); len(breaches) > 0 {
		file, _ := scenario.Marshal()
		t.Fatalf("%s\n%s", strings.Join(breaches, "\n"), file)
	}
}

func (p property) brokenIn(result *scenarios.Result) bool { return len(p(result)) > 0 }

func (p property) fuzz(f *testing.F) {
	// rapid skips an input that runs out before the scenario is whole.
	choices := make([]byte, 128<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(choices)
	f.Add(choices)
	f.Fuzz(rapid.MakeFuzz(p.check))
}

func FuzzNoDuplicateNamedPorts(f *testing.F)     { noDuplicateNamedPorts.fuzz(f) }
func FuzzPrometheusAlwaysAvailable(f *testing.F) { prometheusAlwaysAvailable.fuzz(f) }
func FuzzBlockedUpdateNeverStarts(f *testing.F)  { blockedUpdateNeverStarts.fuzz(f) }
func FuzzEveryInvariantHolds(f *testing.F)       { everyInvariantHolds.fuzz(f) }

var _ = DescribeTableSubtree("In generated scenarios,", func(p property, defect string) {
	It("holds", func() { rapid.Check(GinkgoT(), p.check) })
	It("fails with the defect "+defect, func() {
		scenario := firstGenerated(defect, p.brokenIn)
		scenario.Defects = nil
		Expect(p(run(scenario, scenarios.Options{}))).To(BeEmpty())
	})
},
	Entry("no named port is duplicated:", noDuplicateNamedPorts, "keep-dropped-ports"),
	Entry("at least one Prometheus is always available:", prometheusAlwaysAvailable, "unprotected-prometheus"),
	Entry("a blocked update never starts:", blockedUpdateNeverStarts, "overrides-allow-patch"),
	Entry("every invariant holds:", everyInvariantHolds, "unordered-revisions"),
)

var _ = Describe("A defect breaks the invariant", func() {
	breakers := map[string]string{
		"unique-port-names": "keep-dropped-ports", "service-targets": "unmerged-service-ports",
		"available": "delete-instead-of-evict", "budget-respected": "delete-instead-of-evict",
		"recovers": "no-uncordon", "update-finishes": "no-uncordon",
		"blocked-never-starts": "current-version-from-target", "ordered": "ignore-run-levels",
		"converges": "unmerged-strategy", "quiescent": "overwrite-aggregated-rules",
		"honest-status": "opaque-errors", "pool-rules": "one-node-too-many", "no-crash": "panic-on-removal",
	}
	for _, entry := range scenarios.Invariants() {
		if slices.Contains([]string{"keeps-data", "keeps-references", "version-skew", "permitted", "follows-rules"}, entry.Name) {
			continue // no defect of our orchestrator bears on it; the tests beside its code break it
		}
		It(entry.Name, func() {
			Expect(breakers).To(HaveKey(entry.Name))
			scenario := firstGenerated(breakers[entry.Name], func(result *scenarios.Result) bool {
				return slices.ContainsFunc(result.Violations, func(f invariant.Finding) bool { return f.Invariant == entry.Name })
			})
			scenario.Defects = nil
			Expect(run(scenario, scenarios.Options{}).Violations).To(BeEmpty())
		})
	}
})

var _ = Describe("A generated scenario", func() {
	It("runs the same from its file", func() {
		for seed := range 5 {
			scenario := fuzz.Scenarios().Example(seed)
			Expect(run(throughFile(scenario), scenarios.Options{}).TraceDigest).To(Equal(run(scenario, scenarios.Options{}).TraceDigest))
		}
	})

	It("promises a Parallel StatefulSet's availability through one rollout, but not through two", func() {
		const subject = "StatefulSet/apps/prometheus"
		promised := map[int][]bool{}
		for seed := 0; len(promised[2]) < 5; seed++ {
			scenario := fuzz.Scenarios().Example(seed)
			parallel := slices.ContainsFunc(scenario.Cluster.Objects, func(object *unstructured.Unstructured) bool {
				policy, _, _ := unstructured.NestedString(object.Object, "spec", "podManagementPolicy")
				return policy == "Parallel"
			})
			if parallel && scenario.Cluster.Nodes == scenarios.LeaveNodes {
				rollouts := slices.DeleteFunc(scenario.Steps, func(step scenarios.Step) bool { return step.Patch == nil || step.Patch.Object != subject })
				promised[len(rollouts)] = append(promised[len(rollouts)], scenario.Floors[subject] > 0)
			}
		}
		Expect(promised[1]).To(ContainElement(true))
		Expect(promised[2]).To(HaveEach(false))
	})
})

var _ = Describe("A variation", func() {
	It("keeps the objects, releases and steps of each variant, and leaves the original alone", func() {
		base := builtin("prometheus-outage")
		before := file(base)
		descriptions, seeds, faults := map[string]bool{}, map[uint64]bool{}, 0
		for seed := range 60 {
			varied := fuzz.Variations(base).Example(seed)
			at := slices.IndexFunc(base.Variants, func(v scenarios.Variant) bool { return v.Description == varied.Description })
			if at < 0 {
				at = slices.IndexFunc(base.Variants, func(v scenarios.Variant) bool { return v.Description == "" })
			}
			original, err := base.Resolve(base.Variants[at].Name)
			Expect(err).NotTo(HaveOccurred())
			Expect(varied.Releases).To(Equal(original.Releases))
			Expect(varied.Cluster.Objects).To(Equal(original.Cluster.Objects))
			Expect(varied.Steps).To(ContainElements(original.Steps))
			descriptions[varied.Description], seeds[varied.Seed] = true, true
			faults += len(varied.Steps) - len(original.Steps)
		}
		Expect(descriptions).To(HaveLen(len(base.Variants)))
		Expect(len(seeds)).To(BeNumerically(">", 50))
		Expect(faults).To(BeNumerically(">", 0))
		Expect(file(base)).To(Equal(before))
	})
})
