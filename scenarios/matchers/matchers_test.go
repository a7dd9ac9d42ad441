package matchers_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/scenarios/matchers"
)

func TestMatchers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Matchers")
}

const (
	web  = "Deployment/shop/web"
	gate = "Deployment/policy/gate"
)

func run(name string, options scenarios.Options) *scenarios.Result {
	GinkgoHelper()
	scenario, err := scenarios.Builtin(name)
	Expect(err).NotTo(HaveOccurred())
	result, err := scenarios.Run(scenario, options)
	Expect(err).NotTo(HaveOccurred())
	return result
}

var _ = Describe("The matchers", func() {
	var broken, fixed *scenarios.Result
	BeforeEach(func() {
		broken = run("webhook-blocks-own-pods", scenarios.Options{Variant: "as-reported", Seed: 3})
		fixed = run("webhook-blocks-own-pods", scenarios.Options{Variant: "fixed", Seed: 3})
	})

	It("tell runs apart", func() {
		Expect(broken).To(matchers.Pass(), "a failure that the variant declares is a pass")
		Expect(broken).To(matchers.Violate("recovers"))
		Expect(broken).To(matchers.Violate("recovers", gate))
		Expect(broken).NotTo(matchers.Violate("recovers", "Service/policy/gate"))
		Expect(fixed).NotTo(matchers.Violate("recovers"))
		Expect(fixed).NotTo(matchers.Violate("recovers", web))
		Expect(fixed).To(matchers.HaveOutcome(invariant.Completed))
		Expect(fixed).NotTo(matchers.HaveOutcome(invariant.Stuck))
		Expect(fixed).To(matchers.WarnOf("available", web))
		Expect(fixed).NotTo(matchers.WarnOf("drift"))
		Expect(fixed).NotTo(matchers.WarnOf("not-checked"))
		Expect(run("webhook-blocks-own-pods", scenarios.Options{Variant: "fixed", Strict: true})).NotTo(matchers.Pass())
	})

	It("know every kind of warning that a run can be told to allow", func() {
		_, err := scenarios.Run(&scenarios.Scenario{Steps: []scenarios.Step{{UpdateNodes: true}}}, scenarios.Options{Allow: []string{"?"}})
		Expect(err).To(MatchError(ContainSubstring("not one of ")))
		_, kinds, _ := strings.Cut(err.Error(), "not one of ")
		for kind := range strings.SplitSeq(kinds, ", ") {
			isInvariant := slices.ContainsFunc(scenarios.Invariants(), func(each scenarios.Entry) bool { return each.Name == kind })
			if !isInvariant && kind != "steps" {
				Expect(matchers.WarnOf(kind).Match(fixed)).Error().NotTo(HaveOccurred())
			}
		}
	})

	It("do not pass an inconclusive run", func() {
		fixed.Verdict = scenarios.Inconclusive
		Expect(fixed).NotTo(matchers.Pass())
	})

	DescribeTable("fail, negated or not, where an absence proves nothing",
		func(matcher types.GomegaMatcher, says string) {
			Expect(InterceptGomegaFailure(func() { Expect(fixed).NotTo(matcher) })).To(MatchError(ContainSubstring(says)))
			Expect(InterceptGomegaFailure(func() { Expect(fixed).To(matcher) })).To(MatchError(ContainSubstring(says)))
		},
		Entry("an unknown invariant", matchers.Violate("reachable"), `no invariant or check "reachable"`),
		Entry("one that checked nothing", matchers.Violate("ordered"), "ordered was not exercised"),
		Entry("an unknown subject", matchers.Violate("recovers", "Deployment/shop/wbe"), "has no Deployment/shop/wbe"),
		Entry("two subjects", matchers.Violate("recovers", web, gate), "give one subject"),
		Entry("an unknown kind of warning", matchers.WarnOf("drfit"), `"drfit"`),
		Entry("an unknown outcome", matchers.HaveOutcome("Done"), `no outcome "Done"`),
	)

	It("refuse what is not a result", func() {
		for _, actual := range []any{nil, (*scenarios.Result)(nil), "Passed"} {
			Expect(matchers.Pass().Match(actual)).Error().To(MatchError(ContainSubstring("expected a *scenarios.Result")))
		}
	})

	It("explain a failure by its causes, and say how to replay it", func() {
		text := matchers.Violate("recovers").NegatedFailureMessage(broken)
		Expect(text).To(HavePrefix("Expected the run not to violate recovers.\n"))
		Expect(broken.Violations[0].Cause).NotTo(BeEmpty())
		for _, cause := range broken.Violations[0].Cause {
			Expect(text).To(ContainSubstring(cause))
		}
		Expect(text).To(MatchRegexp(`Replay: upsim run webhook-blocks-own-pods .*--seed 3`))
	})

	It("give the seed of a scenario that was built in Go", func() {
		result, err := scenarios.Run(&scenarios.Scenario{Steps: []scenarios.Step{{UpdateNodes: true}}}, scenarios.Options{Seed: 9})
		Expect(err).NotTo(HaveOccurred())
		Expect(matchers.HaveOutcome(invariant.Stuck).FailureMessage(result)).To(HaveSuffix("scenarios.Options{Seed: 9}"))
	})
})
