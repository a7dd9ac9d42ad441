package reports

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

// To fit a screen, only the first violations get their timeline, and only so
// many of the rest are told at all.
const (
	mostTimelines  = 4
	mostViolations = 30
)

var errNoRuns = errors.New("there are no runs to report")

// WriteText writes the verdict, then the findings. Several variants are a
// table, followed by the findings of those that did not pass.
func (r *Results) WriteText(w io.Writer, options TextOptions) error {
	s := &screen{TextOptions: options}
	switch all := seriesOf(r.Runs); len(all) {
	case 0:
		return errNoRuns
	case 1:
		s.series(all[0])
	default:
		s.overview(all)
		for _, each := range all {
			if worstVerdict(each) != scenarios.Passed {
				s.blank()
				s.series(each)
			}
		}
	}
	return s.flush(w)
}

func (s *screen) series(runs series) {
	verdict := worstVerdict(runs)
	s.line(styleOf(verdict), string(verdict)+"  ", runs.headline())
	s.line(plain, "  ", runs.setting())
	for _, reason := range runs.reasons() {
		s.line(bold, "  "+reason.Label+": ", reason.Text)
	}

	violations, advised := runs.violations(), map[string]bool{}
	for i, seen := range violations[:min(len(violations), mostViolations)] {
		s.blank()
		if advised[seen.Advice] && i >= mostTimelines {
			seen.Advice = "as above"
		} else if seen.Advice != "" {
			advised[seen.Advice] = true
		}
		s.violation(runs, seen, i < mostTimelines)
	}
	if more := len(violations) - mostViolations; more > 0 {
		s.blank()
		s.line(red, fmt.Sprintf("And %d more. ", more), "-o json and --report have them all.")
	}

	if lines := warningLines(runs.warnings()); len(lines) > 0 {
		s.blank()
		s.line(yellow, "Warnings ", "(-o json and --report have them all)")
		for _, line := range lines {
			s.line(bold, "  "+line.Label+": ", line.Text)
		}
	}

	footnotes, replay := runs.footnotes(), runs.telling().Replay
	if len(footnotes) > 0 || replay != "" {
		s.blank()
	}
	for _, footnote := range footnotes {
		s.line(bold, footnote.Label+": ", footnote.Text)
	}
	if replay != "" {
		s.command("Replay: ", replay)
	}
}

func (s *screen) violation(runs series, seen sighting, withTimeline bool) {
	look, label := red, "Violation"
	if seen.accepted() {
		look, label = yellow, "Violation ("+standing(seen.Finding)+")"
	}
	s.line(look, label+" of "+seen.Invariant+": ", seen.Subject)
	s.line(plain, "  ", seen.Message)
	when := interval(seen.Finding, seen.run)
	if seen.Node != "" {
		when += ", node " + seen.Node
	}
	if len(runs) > 1 {
		when += "; " + runs.share(seen.seeds, seen.run)
	}
	s.line(bold, "  When: ", when)
	if withTimeline {
		for _, step := range story(seen.Finding, seen.run) {
			s.line(faint, fmt.Sprintf("  %9s %c ", moment(step.at), step.sign), step.text)
		}
	}
	if seen.Advice != "" {
		s.line(bold, "  Advice: ", seen.Advice)
	}
	if seen.Fix != nil {
		s.line(bold, "  Fix: ", trialOf(seen.Fix))
		for _, command := range fixCommands(seen.Fix) {
			s.command(strings.Repeat(" ", 4), command)
		}
	}
}
