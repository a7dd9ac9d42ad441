package fuzz_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// cluttered is stuck on the budget of web, and has much else.
const cluttered = `
apiVersion: upsim/v1
kind: Scenario
cluster:
  pools: [{name: worker, nodes: 4}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop, annotations: {team: bystander}}
    spec:
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}, {name: bystander, image: log}]}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 1, selector: {}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: bystander, namespace: shop}}
steps:
- fault: {type: api-error, percent: 10, for: 1m}
- {afterRequest: {verb: evict}, atLatest: 1m, updateNodes: true}
`

func shrink(scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Scenario {
	GinkgoHelper()
	shrunk, err := fuzz.Shrink(scenario, options)
	Expect(err).NotTo(HaveOccurred())
	return throughFile(shrunk)
}

func causes(scenario *scenarios.Scenario) (all []string) {
	GinkgoHelper()
	for _, failure := range fuzz.Failures(scenario, run(scenario, scenarios.Options{})) {
		all = append(all, failure.Cause())
	}
	return all
}

var _ = Describe("Shrinking", func() {
	It("takes out all that has no part in the failure, the same way each time", func() {
		scenario := parse(cluttered)
		shrunk := shrink(scenario, scenarios.Options{Seed: 7})
		Expect(shrunk.Steps).To(Equal([]scenarios.Step{{UpdateNodes: true}}))
		Expect(shrunk.Cluster.Objects).To(HaveLen(2))
		Expect(file(shrunk)).NotTo(Or(ContainSubstring("bystander"), ContainSubstring("nodes: 4")))
		Expect(shrunk.Seed).To(BeEquivalentTo(7))
		Expect(shrunk.Description).To(HavePrefix("Fails update-finishes Deployment/shop/web: blocks the drain"))
		Expect(causes(shrunk)).To(Equal(causes(scenario)))

		Expect(file(scenario)).To(Equal(file(parse(cluttered))))
		Expect(file(shrink(scenario, scenarios.Options{Seed: 7}))).To(Equal(file(shrunk)))
	})

	It("leaves of a generated scenario a short one that fails only by its defect", func() {
		scenario := firstGenerated("keep-dropped-ports", noDuplicateNamedPorts.brokenIn)
		cause := causes(scenario)[0]
		scenario.Defects = nil
		shrunk := shrink(scenario, scenarios.Options{Defects: []string{"keep-dropped-ports"}})
		Expect(strings.Count(file(shrunk), "\n")).To(BeNumerically("<=", 120))
		Expect(causes(shrunk)).To(ContainElement(cause))
		shrunk.Defects = nil
		Expect(run(shrunk, scenarios.Options{}).Verdict).To(Equal(scenarios.Passed))
	})

	It("does not make a hold that is never lifted out of one that is", func() {
		shrunk := shrink(parse(`
apiVersion: upsim/v1
kind: Scenario
defects: [no-uncordon]
steps: [{cordon: worker-0}, {updateNodes: true}, {after: 5m, uncordon: worker-0}]`), scenarios.Options{})
		Expect(shrunk.Defects).To(ConsistOf("no-uncordon"))
		Expect(shrunk.Steps).To(Equal([]scenarios.Step{{UpdateNodes: true}}))
	})

	DescribeTable("has nothing to do", func(options scenarios.Options) {
		Expect(fuzz.Shrink(builtin("duplicate-named-port"), options)).Error().To(MatchError(fuzz.ErrNoFailure))
	},
		Entry("where a run passes", scenarios.Options{Variant: "fixed"}),
		Entry("where its violations are expected", scenarios.Options{Variant: "as-reported"}),
	)

	It("refuses bad input", func() {
		Expect(fuzz.Shrink(parse(cluttered), scenarios.Options{Defects: []string{"typo"}})).Error().To(MatchError(ContainSubstring("typo")))
	})
})

var _ = Describe("The failures of a run", func() {
	It("are its unexpected violations, earliest first", func() {
		Expect(fuzz.Failures(&scenarios.Scenario{}, &scenarios.Result{Outcome: invariant.Stuck, Violations: []invariant.Finding{
			{Invariant: "late", From: 2.05}, {Invariant: "allowed", Allowed: true}, {Invariant: "expected", Expected: true}, {Invariant: "early", From: 2},
		}})).To(Equal([]fuzz.Failure{{Invariant: "early"}, {Invariant: "late"}}))
	})

	It("are else its outcome, unless that was expected", func() {
		result := &scenarios.Result{Outcome: invariant.Blocked, Reason: "refused"}
		Expect(fuzz.Failures(&scenarios.Scenario{}, result)).To(Equal([]fuzz.Failure{{Invariant: "outcome", Subject: "Blocked", Message: "refused"}}))
		Expect(fuzz.Failures(&scenarios.Scenario{Expect: scenarios.Expect{Outcome: invariant.Blocked}}, result)).To(BeEmpty())
	})

	DescribeTable("have one cause", func(same bool, name, subject, message, otherSubject, otherMessage string) {
		one, other := fuzz.Failure{Invariant: name, Subject: subject, Message: message}.Cause(), fuzz.Failure{Invariant: name, Subject: otherSubject, Message: otherMessage}.Cause()
		if same {
			Expect(one).To(Equal(other))
		} else {
			Expect(one).NotTo(Equal(other))
		}
	},
		Entry("if names and numbers differ", true, "available",
			"Deployment/a/web", "the drain of worker-1 evicted web", "Deployment/b/db", "the drain of infra-0 evicted db"),
		Entry("if one happened again", true, "honest-status",
			"ClusterVersion/version", `no cause: "one"`, "ClusterVersion/version", `no cause: "two" (this happened 2 times)`),
		Entry("if one counts several", true, "quiescent", "Job/a/b", "had 1 pod made anew", "Job/a/b", "had 2 pods made anew"),
		Entry("whatever was written out of order", true, "ordered", "Role/a/b", "was written while", "Service/a/b", "was written while"),
		Entry("in whichever container a field differs", true, "converges",
			"Job/a/b", "differs from a fresh install: spec.containers[x].env[A] is left over", "Job/a/b", "differs from a fresh install: spec.containers[y].env[B] is missing"),
		Entry("but not for different fields", false, "converges",
			"Job/a/b", "differs from a fresh install: spec.containers[x].env[A] is left over", "Job/a/b", "differs from a fresh install: spec.containers[x].ports[a] is left over"),
		Entry("nor for different panics", false, "no-crash",
			"Actor/x", "it crashed: panic: runtime error: index out of range [3]", "Actor/x", "it crashed: panic: runtime error: invalid memory address"),
	)
})
