package matchers

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// mostShown keeps the account of a large cluster readable.
const mostShown = 10

// Require runs a scenario in a plain Go test, and fails that with the whole
// explanation unless the run passes. It needs no Gomega.
func Require(t testing.TB, scenario *scenarios.Scenario, options scenarios.Options) *scenarios.Result {
	t.Helper()
	result, err := scenarios.Run(scenario, options)
	if err != nil {
		t.Fatal(err)
	} else if result.Verdict != scenarios.Passed {
		t.Fatal(account(result))
	}
	return result
}

// account tells what happened in a run, and how to see it again.
func account(result *scenarios.Result) string {
	var out strings.Builder
	name := strings.TrimSpace(cmp.Or(result.Scenario, "The scenario") + " " + result.Variant)
	fmt.Fprintf(&out, "%s, seed %d: %s, outcome %s", name, result.Seed, result.Verdict, result.Outcome)
	if result.Reason != "" {
		fmt.Fprintf(&out, " (%s)", result.Reason)
	}
	out.WriteString("\n")
	for _, surprise := range result.Surprises {
		fmt.Fprintf(&out, "Unexpected: %s\n", surprise)
	}
	writeFindings(&out, "Violation", result.Violations)
	writeFindings(&out, "Warning", result.Warnings)
	if result.Replay != "" {
		out.WriteString("Replay: " + result.Replay)
	} else {
		fmt.Fprintf(&out, "Replay: run the same scenario with scenarios.Options{Seed: %d}", result.Seed)
	}
	return out.String()
}

func writeFindings(out *strings.Builder, title string, findings []invariant.Finding) {
	for _, finding := range findings[:min(len(findings), mostShown)] {
		fmt.Fprintf(out, "%s: %s, %s, from %.1fs to %.1fs: %s\n", title, finding.Invariant, finding.Subject, finding.From, finding.To, finding.Message)
		for _, cause := range finding.Cause {
			fmt.Fprintf(out, "    %s\n", cause)
		}
		if finding.Advice != "" {
			fmt.Fprintf(out, "  Advice: %s\n", finding.Advice)
		}
	}
	if len(findings) > mostShown {
		fmt.Fprintf(out, "%s: and %d more\n", title, len(findings)-mostShown)
	}
}
