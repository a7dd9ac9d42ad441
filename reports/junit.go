package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
	// Time is zero: virtual time is not what a test took, and the same runs give the same file.
	Time int `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	// Name has the suite's too, since Prow shows no other.
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Time      int           `xml:"time,attr"`
	Failure   *junitMessage `xml:"failure"`
	Error     *junitMessage `xml:"error"`
	Skipped   *junitMessage `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a suite for each variant, over all its seeds. It has a case
// for the outcome and one for each invariant, which is skipped if the invariant
// was not exercised. A variant that failed has a failure, one that is
// inconclusive has an error, and one that passed has neither.
func (r *Results) WriteJUnit(w io.Writer) error {
	if len(r.Runs) == 0 {
		return errNoRuns
	}
	document := junitSuites{Name: "upsim"}
	for _, runs := range seriesOf(r.Runs) {
		suite := junitSuite{Name: Printable(runs.title()), Cases: append([]junitCase{outcomeCase(runs)}, invariantCases(runs)...)}
		for i := range suite.Cases {
			each := &suite.Cases[i]
			each.Name, each.Classname = suite.Name+": "+Printable(each.Name), "upsim."+strings.ReplaceAll(suite.Name, ".", "_")
			suite.count(each)
			document.count(each)
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (c *junitCounts) count(each *junitCase) {
	c.Tests++
	switch {
	case each.Failure != nil:
		c.Failures++
	case each.Error != nil:
		c.Errors++
	case each.Skipped != nil:
		c.Skipped++
	}
}

// outcomeCase fails on every surprise that is not one invariant's violation.
func outcomeCase(runs series) junitCase {
	var s screen
	s.series(runs)
	each := junitCase{Name: "outcome"}
	switch surprises := runs.surprises(true); {
	case len(surprises) > 0:
		each.Failure = &junitMessage{Printable(surprises[0]), s.text.String()}
	case worstVerdict(runs) == scenarios.Inconclusive:
		each.Error = &junitMessage{"inconclusive: the input or the model lacks what could change the answer", s.text.String()}
	default:
		each.Output = s.text.String()
	}
	return each
}

func invariantCases(runs series) []junitCase {
	checked, violations := runs.checked(), map[string][]sighting{}
	for _, seen := range runs.violations() {
		violations[seen.Invariant] = append(violations[seen.Invariant], seen)
	}
	var cases []junitCase
	for _, name := range slices.Sorted(maps.Keys(checked)) {
		var s screen
		for _, seen := range violations[name] {
			s.violation(runs, seen)
			s.timeline(seen)
			s.advice(seen)
			s.fixes(runs, []sighting{seen})
			s.replay("  Replay", seen.run.Replay)
		}
		each := junitCase{Name: name}
		switch found := violations[name]; {
		case len(found) > 0 && !found[0].accepted():
			each.Failure = &junitMessage{Printable(found[0].Subject + ": " + found[0].Message), s.text.String()}
		case checked[name] == 0:
			each.Skipped = &junitMessage{Message: "not exercised: the run had nothing for it to check"}
		case len(found) == 0 && runs.cutShort():
			each.Skipped = &junitMessage{Message: "not judged to the end: a crash cut the run short"}
		default:
			each.Output = s.text.String()
		}
		cases = append(cases, each)
	}
	return cases
}
