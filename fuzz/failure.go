package fuzz

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/redact"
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
	slices.SortStableFunc(violations, func(a, b invariant.Finding) int { return cmp.Compare(a.From, b.From) })
	var failures []Failure
	for _, violation := range violations {
		failures = append(failures, Failure{violation.Invariant, violation.Subject, redact.Message(violation.Message)})
	}
	acceptedHang := result.Outcome == invariant.Stuck && result.AsExpected
	if len(failures) == 0 && !acceptedHang && result.Outcome != invariant.Completed && result.Outcome != scenario.Expect.Outcome {
		failures = append(failures, Failure{Invariant: "outcome", Subject: string(result.Outcome), Message: redact.Message(result.Reason)})
	}
	return failures
}

// String gives the invariant, the subject and the message, on one line.
func (f Failure) String() string { return oneLine(oneLine(f.Invariant, f.Subject)+":", f.Message) }

var (
	// asides are quoted texts, counts of things, remarks in brackets, and the keys of a field's path.
	asides    = regexp.MustCompile(`"[^"]*"|\b\d+ (pod|time|node|second|minute|hour)s?\b|\([^)]*\)|\[[^]]*\]`)
	plainWord = regexp.MustCompile(`^[A-Za-z']+$`)
	fieldPath = regexp.MustCompile(`^(spec|metadata)(\.[A-Za-z]+)+$`)
)

// Cause is the same for failures that differ only in names and numbers. It has
// the invariant, the subject's kind, how the message begins, and the first field
// that it names.
func (f Failure) Cause() string {
	names := strings.Split(f.Subject, "/")
	kind, gist := names[0], 4
	switch f.Invariant {
	case "no-crash":
		// What tells crashes apart comes after the words that they share.
		gist = 16
	case "ordered":
		// The subject is whatever happened to come next.
		kind = ""
	}
	var words []string
	var field string
	for word := range strings.FieldsSeq(asides.ReplaceAllString(f.Message, "")) {
		word = strings.TrimRight(word, ",.:;")
		if field == "" && fieldPath.MatchString(word) {
			field = word
		} else if len(words) < gist && plainWord.MatchString(word) && !slices.Contains(names, word) {
			words = append(words, word)
		}
	}
	return oneLine(f.Invariant, kind, strings.Join(words, " "), field)
}

func oneLine(texts ...string) string {
	return strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
}
