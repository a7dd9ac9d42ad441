package reports_test

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// madeUpRun is a completed run, judged as the runner would judge it.
func madeUpRun(seed uint64, violations ...invariant.Finding) *scenarios.Result {
	run := &scenarios.Result{
		From: "1.0.0", To: "1.1.0", Seed: seed, Backend: "memory", Verdict: scenarios.Passed, Outcome: invariant.Completed,
		StartSeconds: 100, OutcomeSeconds: 700, VirtualSeconds: 2500, Violations: violations,
		Checked: map[string]int{"available": 2, "converges": 5, "ordered": 0},
		Nodes:   scenarios.NodeCounts{Total: 3, Drained: 3, Rebooted: 3},
		Replay:  fmt.Sprint("upsim run x.yaml --seed ", seed),
	}
	for _, violation := range violations {
		if !violation.Allowed && !violation.Expected {
			run.Verdict, run.Surprises = scenarios.Failed, append(run.Surprises, violation.Invariant+" is violated by "+violation.Subject)
		}
	}
	return run
}

func outageOf(name string, seconds float64) invariant.Finding {
	return invariant.Finding{
		Invariant: "available", Subject: "Deployment/shop/" + name, From: 200, To: 200 + seconds, Node: "worker-0",
		Message: "no replica was ready", Advice: "Add a budget.",
		Cause: []string{"199.0s node-pools: update Node/worker-0 (cordon)", "200.0s node-pools: evict Pod/shop/" + name + "-0"},
	}
}

func writtenBy(write func(io.Writer) error) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(write(&out)).To(Succeed())
	return out.String()
}

func textWith(options reports.TextOptions, runs ...*scenarios.Result) string {
	GinkgoHelper()
	return writtenBy(func(w io.Writer) error { return (&reports.Results{Runs: runs}).WriteText(w, options) })
}

func plainText(runs ...*scenarios.Result) string {
	GinkgoHelper()
	return textWith(reports.TextOptions{}, runs...)
}

var _ = Describe("Results as text", func() {
	It("lead with the verdict, and sum many seeds up", func() {
		Expect(plainText(madeUpRun(1), madeUpRun(2, outageOf("web", 30)), madeUpRun(3, outageOf("web", 90)))).To(Equal(
			`Failed  1.0.0 to 1.1.0: Completed in 10m0s on all 3 seeds, with 1 violation
  3 nodes: 3 drained, 3 rebooted; seeds 1 to 3; times are virtual, from the start of the update
  Failed on: 2 of 3 seeds, first at seed 2

Violation of available: Deployment/shop/web
  no replica was ready
  When: from 1m40s to 2m10s (30s), node worker-0; 2 of 3 seeds, first at seed 2, longest at seed 3 (1m30s)
     1m39s | node-pools: update Node/worker-0 (cordon)
     1m40s ! node-pools: evict Pod/shop/web-0
     2m10s | the violation ends
  Advice: Add a budget.

Checked and fine: final objects
Nothing to check: order of manifests
Replay: upsim run x.yaml --seed 2
`))
	})

	It("say of no invariant that it held in a run that crashed", func() {
		crashed := madeUpRun(2, invariant.Finding{Invariant: "no-crash", Subject: "Component/scheduler"})
		crashed.Outcome = invariant.Crashed
		Expect(plainText(madeUpRun(1), crashed)).To(And(ContainSubstring("Crashed after 10m0s (1 of 2 seeds"), Not(ContainSubstring("Checked and fine"))))
	})

	It("put what fails the run before what is allowed", func() {
		allowed := outageOf("old", 5)
		allowed.Allowed = true
		Expect(plainText(madeUpRun(1, allowed, outageOf("web", 5)))).To(MatchRegexp(
			`(?s)1 violation and 1 allowed violation\n.*Violation of available: Deployment/shop/web.*Violation \(allowed\) of available: Deployment/shop/old`))
	})

	It("tell like violations together, name each, and count those left out", func() {
		var outages []invariant.Finding
		for i := range 35 {
			outages = append(outages, outageOf(fmt.Sprint("web", i), 5))
		}
		text := plainText(madeUpRun(1, outages...))
		Expect(strings.Count(text, "Advice:")).To(Equal(1))
		Expect(text).To(ContainSubstring("\n    Deployment/shop/web29: no replica was ready (from 1m40s to 1m45s (5s), node worker-0)\n"))
		Expect(text).To(ContainSubstring("And 4 more violations."))
	})

	It("tell one chain of causes once", func() {
		again := outageOf("web", 5)
		again.Invariant = "recovers"
		text := plainText(madeUpRun(1, outageOf("web", 5), again))
		Expect(strings.Count(text, "(cordon)")).To(Equal(1))
		Expect(text).To(ContainSubstring("Causes: as above"))
	})

	It("have one line for each kind of warning, with its worst case", func() {
		run := madeUpRun(1)
		run.Warnings = []invariant.Finding{outageOf("a", 5), outageOf("b", 50), {Invariant: "drift", Subject: "Service/shop/a", Message: "differs"}}
		run.Warnings[1].Message = "down for long"
		Expect(plainText(run)).To(ContainSubstring("\n  available (2): Deployment/shop/b: down for long | and 1 more\n  drift: Service/shop/a: differs\n\n"))
	})

	It("call an allowance unused only if no seed used it", func() {
		first, second := madeUpRun(1), madeUpRun(2)
		first.UnusedAllow, second.UnusedAllow = []string{"available", "drift"}, []string{"drift"}
		Expect(plainText(first, second)).To(ContainSubstring("Allowed, but matched nothing: drift\n"))
	})

	It("show the warnings and allowances of variants that passed", func() {
		allowed := outageOf("web", 5)
		allowed.Allowed = true
		first, second := madeUpRun(1), madeUpRun(1, allowed)
		first.Variant, second.Variant = "calm", "rough"
		first.Warnings = []invariant.Finding{{Invariant: "not-modelled", Subject: "CronJob/shop/tidy", Message: "is not run"}}
		second.Warnings = first.Warnings
		Expect(plainText(first, second)).To(And(
			HavePrefix("Passed  2 of 2 variants"),
			ContainSubstring("\n  not-modelled: CronJob/shop/tidy: is not run\n"),
			ContainSubstring("\nAllowed in rough: available: Deployment/shop/web: no replica was ready\n"),
		))
	})

	DescribeTable("say what came of trying a fix",
		func(trial *invariant.Trial, says string) {
			outage := outageOf("web", 5)
			outage.Fix = &invariant.Fix{Trial: trial, Edits: []invariant.Edit{
				{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web", Patch: json.RawMessage(`{"spec": {"replicas": 2}}`)},
				{Kind: "Node", Name: "a", Delete: true},
			}}
			Expect(plainText(madeUpRun(1, outage))).To(ContainSubstring("  Fix: " + says + `
    kubectl patch deployment.apps/web -n shop --type merge -p '{"spec":{"replicas":2}}'
    kubectl delete node/a
`))
		},
		Entry(nil, nil, "not tried"),
		Entry(nil, &invariant.Trial{Cures: true, Passes: true}, "tried, and the rehearsal passes"),
		Entry(nil, &invariant.Trial{Cures: true}, "tried: this violation goes, but the rehearsal does not pass yet"),
		Entry(nil, &invariant.Trial{WithOthers: true}, "tried together with the other fixes, and a violation by this subject remains"),
	)

	It("say the same with colour as without", func() {
		run := madeUpRun(1, outageOf("web", 5))
		coloured := textWith(reports.TextOptions{Color: true}, run)
		Expect(coloured).To(HavePrefix("\x1b[1;31mFailed"))
		Expect(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")).To(Equal(plainText(run)))
	})

	It("wrap prose to the terminal, and never a command", func() {
		run := madeUpRun(1, outageOf("web", 5))
		run.Replay += strings.Repeat(" --allow drift", 5)
		wrapped := textWith(reports.TextOptions{Width: 50}, run)
		prose, command, _ := strings.Cut(wrapped, "Replay: ")
		Expect(command).To(Equal(run.Replay + "\n"))
		Expect(prose).NotTo(MatchRegexp(`.{51}`))
		Expect(strings.Fields(wrapped)).To(Equal(strings.Fields(plainText(run))))
	})

	It("are not written of no runs, which would read as a pass", func() {
		Expect((&reports.Results{}).WriteText(io.Discard, reports.TextOptions{})).NotTo(Succeed())
		Expect((&reports.Results{}).WriteJUnit(io.Discard)).NotTo(Succeed())
		Expect((&reports.Results{}).WriteJSON(io.Discard)).NotTo(Succeed())
	})
})
