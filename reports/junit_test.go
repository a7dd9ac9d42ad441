package reports_test

import (
	"encoding/xml"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// junitStates reads JUnit as a CI system would, checks its counts, and gives the state of each case.
func junitStates(runs ...*scenarios.Result) map[string]string {
	GinkgoHelper()
	type counts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	var document struct {
		XMLName xml.Name `xml:"testsuites"`
		counts
		Cases []struct {
			Name      string `xml:"name,attr"`
			Classname string `xml:"classname,attr"`
			Children  []struct {
				XMLName xml.Name
			} `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	Expect(xml.Unmarshal([]byte(writtenBy((&reports.Results{Runs: runs}).WriteJUnit)), &document)).To(Succeed())
	states, tally := map[string]string{}, map[string]int{}
	for _, each := range document.Cases {
		Expect(states).NotTo(HaveKey(each.Name))
		Expect(each.Classname).To(HavePrefix("upsim."))
		states[each.Name] = "passed"
		if len(each.Children) > 0 && !strings.HasPrefix(each.Children[0].XMLName.Local, "system-") {
			states[each.Name] = each.Children[0].XMLName.Local
		}
		tally[states[each.Name]]++
	}
	Expect(document.counts).To(Equal(counts{len(states), tally["failure"], tally["error"], tally["skipped"]}))
	return states
}

var _ = Describe("Results as JUnit", func() {
	expected := outageOf("web", 5)
	expected.Expected = true

	DescribeTable("have a case for the outcome and each invariant, over all seeds",
		func(change func(*scenarios.Result), outcome, available, converges string) {
			second := madeUpRun(2)
			change(second)
			Expect(junitStates(madeUpRun(1), second)).To(Equal(map[string]string{
				"1.0.0 to 1.1.0: outcome": outcome, "1.0.0 to 1.1.0: available": available,
				"1.0.0 to 1.1.0: converges": converges, "1.0.0 to 1.1.0: ordered": "skipped",
			}))
		},
		Entry("nothing wrong", func(*scenarios.Result) {}, "passed", "passed", "passed"),
		Entry("a violation", func(run *scenarios.Result) { *run = *madeUpRun(2, outageOf("web", 5)) }, "passed", "failure", "passed"),
		Entry("an expected violation", func(run *scenarios.Result) { *run = *madeUpRun(2, expected) }, "passed", "passed", "passed"),
		Entry("another beside the expected one", func(run *scenarios.Result) { *run = *madeUpRun(2, expected, outageOf("db", 5)) }, "passed", "failure", "passed"),
		Entry("a wrong outcome", func(run *scenarios.Result) {
			run.Verdict, run.Outcome, run.Surprises = scenarios.Failed, invariant.Stuck, []string{"the outcome is Stuck, not Completed"}
		}, "failure", "passed", "passed"),
		Entry("a crash", func(run *scenarios.Result) {
			run.Verdict, run.Outcome, run.Surprises = scenarios.Failed, invariant.Crashed, []string{"the outcome is Crashed, not Completed"}
		}, "failure", "skipped", "skipped"),
		Entry("an inconclusive run", func(run *scenarios.Result) { run.Verdict = scenarios.Inconclusive }, "error", "passed", "passed"),
	)

	It("fail a reported bug that no longer shows", func() {
		scenario, err := scenarios.Builtin("pdb-allows-no-disruption")
		Expect(err).NotTo(HaveOccurred())
		scenario.Variants[0].Changes = scenario.Variants[1].Changes
		var runs []*scenarios.Result
		for _, variant := range scenario.VariantNames() {
			run, err := scenarios.Run(scenario, scenarios.Options{Variant: variant})
			Expect(err).NotTo(HaveOccurred())
			runs = append(runs, run)
		}
		Expect(junitStates(runs...)).To(And(
			HaveKeyWithValue("pdb-allows-no-disruption/as-reported: outcome", "failure"),
			HaveKeyWithValue("pdb-allows-no-disruption/fixed: outcome", "passed"),
			HaveKeyWithValue("pdb-allows-no-disruption/fixed: keeps-serving", "passed"),
		))
	})
})
