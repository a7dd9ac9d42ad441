package reports_test

import (
	"encoding/json"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"unicode"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// runFullOf has the text wherever input can reach a result.
func runFullOf(text string) *scenarios.Result {
	finding := invariant.Finding{Invariant: text, Subject: text, Message: text, Node: text, Advice: text, Cause: []string{text, "1.0s " + text}}
	run := madeUpRun(1, finding)
	run.Scenario, run.Variant, run.From, run.To, run.Reason, run.Replay = text, text, text, text, text, text
	run.Defects, run.UnusedAllow, run.Surprises = []string{text}, []string{text}, []string{text}
	run.Warnings, run.Checked = []invariant.Finding{finding, finding}, map[string]int{text + "1": 0, text + "2": 1}
	run.Prospects = []scenarios.Prospect{{Update: "minor", Version: text, HeldBy: []string{text}}}
	return run
}

func everyFormat(event sim.Event, runs ...*scenarios.Result) map[string]string {
	GinkgoHelper()
	results := &reports.Results{Runs: runs}
	return map[string]string{
		"text": plainText(runs...), "JSON": writtenBy(results.WriteJSON), "JUnit": writtenBy(results.WriteJUnit),
		"events": writtenBy(func(w io.Writer) error { reports.EventPrinter(w)(event); return nil }),
	}
}

var _ = Describe("Text from the input", func() {
	const hostile = "a\x1b[2J\x07\r\nFORGED\t\x00\u009b\u202e\u2028\uffff \"];1->1[label=\"\\\" ' $(echo x) `echo y`; <b>&amp;]]>"
	beInert := And(
		WithTransform(func(text string) bool {
			return strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
		}, BeFalse()),
		ContainSubstring("FORGED"), Not(MatchRegexp(`(?m)^FORGED`)),
	)

	It("cannot drive a terminal or begin a line", func() {
		event := sim.Event{Actor: hostile, Verb: hostile, Key: sim.Key{Name: hostile}, Note: hostile}
		for format, text := range everyFormat(event, runFullOf(hostile+"\xff"), madeUpRun(1)) {
			Expect(text).To(beInert, format)
		}
	})

	It("comes back whole from JSON, and adds nothing to XML", func() {
		var document struct{ Runs []scenarios.Result }
		Expect(json.Unmarshal([]byte(everyFormat(sim.Event{}, runFullOf(hostile))["JSON"]), &document)).To(Succeed())
		Expect(document.Runs[0].Violations[0].Message).To(Equal(hostile))
		Expect(junitStates(runFullOf(hostile))).To(HaveLen(4))
	})

	It("stays inside a plan's label", func() {
		plan := reports.Plan{{N: 1, File: hostile, Kind: hostile, Name: hostile + `\`}}
		Expect(writtenBy(func(w io.Writer) error { return plan.WriteText(w, reports.TextOptions{}) })).To(beInert)
		Expect(writtenBy(plan.WriteJSON)).To(beInert)
		graph := writtenBy(plan.WriteDOT)
		Expect(graph).To(And(beInert, ContainSubstring("&amp;amp;")))
		Expect(regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(graph, "TEXT")).To(Equal(
			"digraph plan {\n  rankdir=LR;\n  node [shape=box];\n  1 [label=TEXT];\n}\n"))
	})

	DescribeTable("reaches kubectl as it is, through a suggested command", func(text string) {
		if _, err := exec.LookPath("bash"); err != nil {
			Skip("there is no bash")
		}
		patch, err := json.Marshal(map[string]string{"a": text})
		Expect(err).NotTo(HaveOccurred())
		outage := outageOf("web", 5)
		outage.Fix = &invariant.Fix{Edits: []invariant.Edit{
			{Kind: "Pod", Namespace: text, Name: text, Patch: patch}, {Kind: "Pod", Name: text, Delete: true}, {Create: patch},
		}}
		_, commands, _ := strings.Cut(plainText(madeUpRun(1, outage)), "Fix: not tried\n")
		commands, _, _ = strings.Cut(commands, "\n\n")

		shell := exec.Command("bash", "-c", `kubectl() { printf '%s\0' "$@"; cat; }`+"\n"+commands)
		shell.Dir = GinkgoT().TempDir()
		printed, err := shell.CombinedOutput()
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Split(string(printed), "\x00")).To(Equal([]string{
			"patch", "pod/" + text, "-n", text, "--type", "merge", "-p", string(patch),
			"delete", "pod/" + text, "create", "-f", "-", string(patch),
		}))
	},
		Entry("with control characters", strings.ReplaceAll(hostile, "\x00", "")),
		Entry("with the shell's own", `it's "$HOME" $(echo x) * ~ ! \ %s; #`),
		Entry("like a flag", "--all"),
	)

	DescribeTable("is cut where a refusal quotes a variable", func(refusal string) {
		outage := outageOf("web", 5)
		outage.Message, outage.Cause = refusal, []string{"1.0s " + refusal}
		run := madeUpRun(1, outage)
		run.Reason, run.Warnings = refusal, []invariant.Finding{outage}
		for format, text := range everyFormat(sim.Event{Code: 422, Note: refusal}, run) {
			Expect(text).To(And(ContainSubstring("is invalid"), Not(ContainSubstring("hunter2"))), format)
		}
	},
		Entry("as JSON", `Job "a" is invalid: spec.template: Invalid value: {"containers":[{"env":[{"name":"A","value":"hunter2"}]}]}: field is immutable`),
		Entry("as a Go value that was cut off", `Job "a" is invalid: spec.template: Invalid value: core.PodTemplateSpec{Env:[]core.EnvVar{{Value:"hunter2`),
		Entry("by its path", `Pod "a" is invalid: spec.containers[0].env[0].value: Invalid value: "hunter2"`),
		Entry("as a diff", "Pod \"a\" is invalid: spec: Forbidden: pod updates may not change fields other than these\n   \"Env\": [\n-   \"Value\": \"hunter2\""),
	)
})
