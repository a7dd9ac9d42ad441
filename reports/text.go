package reports

import (
	"errors"
	"io"
	"strings"

	"github.com/upsim/upsim/scenarios"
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
	s.remarks("  ", runs.reasons())
	s.violations(runs)
	s.warnings(runs.warnings())

	footnotes, replay := runs.footnotes(), runs.telling().Replay
	if len(footnotes) > 0 || replay != "" {
		s.blank()
	}
	s.remarks("", footnotes)
	s.replay("Replay", replay)
}

func (s *screen) remarks(indent string, remarks []remark) {
	for _, remark := range remarks {
		s.line(bold, indent+remark.Label+": ", remark.Text)
	}
}

func (s *screen) warnings(warnings []sighting) {
	if len(warnings) > 0 {
		s.blank()
		s.line(yellow, "Warnings ", "(-o json and --report have them all)")
		s.remarks("  ", warningLines(warnings))
	}
}

func (s *screen) replay(label, command string) {
	if strings.Contains(command, " --cluster - ") {
		label += ", with the same standard input"
	}
	if command != "" {
		s.command(label+": ", command)
	}
}
