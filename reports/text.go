package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

// WriteText writes the verdict of the runs, then their findings.
func WriteText(w io.Writer, runs []*scenarios.Result) error {
	var text strings.Builder
	fmt.Fprintln(&text, Verdict(runs))
	for _, run := range runs {
		fmt.Fprintf(&text, "%s %s %s seed %d: %s at %.0fs %s %v\n", run.Verdict, run.Scenario, run.Variant, run.Seed, run.Outcome, run.OutcomeSeconds, run.Reason, run.Surprises)
		for _, finding := range run.Violations {
			fmt.Fprintf(&text, "  %s %s: %s\n", finding.Invariant, finding.Subject, finding.Message)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
