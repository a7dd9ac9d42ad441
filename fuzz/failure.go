package fuzz

import (
	"regexp"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// Failure is one way in which a run was not as expected.
type Failure struct {
	// Invariant is the one that was violated, or "outcome" if only that was wrong.
	Invariant string `json:"invariant"`
	Subject   string `json:"subject,omitempty"`
	Message   string `json:"message"`
}

// Failures lists a run's unexpected violations, earliest first. With none, an
// unexpected outcome is a failure. A violation that was expected and did not
// show is not, since other timings may rightly miss it.
func Failures(scenario *scenarios.Scenario, result *scenarios.Result) []Failure {
	violations := slices.DeleteFunc(slices.Clone(result.Violations), func(f invariant.Finding) bool { return f.Expected || f.Allowed })
	slices.SortStableFunc(violations, func(a, b invariant.Finding) int { return int(10 * (a.From - b.From)) })
	var failures []Failure
	for _, violation := range violations {
		failures = append(failures, Failure{violation.Invariant, violation.Subject, violation.Message})
	}
	if len(failures) == 0 && result.Outcome != invariant.Completed && result.Outcome != scenario.Expect.Outcome {
		failures = append(failures, Failure{Invariant: "outcome", Subject: string(result.Outcome), Message: result.Reason})
	}
	return failures
}

// particulars are the quoted texts, numbers and names of a message.
var particulars = regexp.MustCompile(`"[^"]*"|\S*[-/.:\d]\S+|\d+`)

// Cause is the same for failures that differ only in names and numbers.
func (f Failure) Cause() string {
	kind, _, _ := strings.Cut(f.Subject, "/")
	words := strings.Fields(particulars.ReplaceAllString(strings.ReplaceAll(f.Message, f.Subject[strings.LastIndex(f.Subject, "/")+1:], ""), ""))
	const gist = 5
	return strings.Join(append([]string{f.Invariant, kind}, words[:min(len(words), gist)]...), " ")
}
