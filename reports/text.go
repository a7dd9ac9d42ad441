package reports

import (
	"errors"
	"io"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

const (
	screenHeight  = 50
	fewestOutages = 6
)

// detail says how much is told of the findings.
type detail struct {
	// timelines and groups bound the violations that get their causes, and that are told at all.
	timelines, groups int
	// likewise bounds those that are listed under another.
	likewise      int
	shortWarnings bool
}

var details = []detail{{4, 30, 30, false}, {1, 30, 30, false}, {1, 30, 3, true}, {0, 30, 2, true}, {0, 3, 2, true}, {0, 2, 1, true}, {0, 1, 1, true}}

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
	if len(r.Gone) > 0 {
		s.blank()
		s.line(green, "Gone since the baseline: ", strings.Join(r.goneTopics(), "; "))
	}
	return s.flush(w)
}

func (r *Results) goneTopics() (topics []string) {
	for _, finding := range r.Gone {
		topics = append(topics, finding.Invariant+" of "+finding.Subject)
	}
	return topics
}

func (s *screen) series(runs series) {
	verdict := worstVerdict(runs)
	s.line(styleOf(verdict), string(verdict)+"  ", runs.headline())
	outages := runs.outages()
	// The findings are told ever more briefly, until the answer fits a screen.
	var rest screen
	for _, detail := range details {
		rest = screen{TextOptions: s.TextOptions}
		if rest.findings(runs, detail); s.Width == 0 || s.height()+min(len(outages), fewestOutages+1)+rest.height()+3 <= screenHeight {
			break
		}
	}
	if len(outages) > 0 {
		s.blank()
		most := len(outages)
		if s.Width > 0 {
			most = max(fewestOutages, screenHeight-s.height()-rest.height()-3)
		}
		s.outageTable(outages, most)
		s.blank()
	}
	s.text.WriteString(rest.text.String())
}

func (s *screen) findings(runs series, detail detail) {
	s.line(plain, "  ", runs.setting())
	s.remarks("  ", runs.reasons())
	s.violations(runs, detail)
	s.warnings(withoutOutages(runs.warnings()), detail)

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

func (s *screen) warnings(warnings []sighting, detail detail) {
	if len(warnings) > 0 {
		s.blank()
		s.line(yellow, "Warnings ", "(-o json and --report have them all)")
		for _, line := range warningLines(warnings) {
			if detail.shortWarnings && !strings.HasPrefix(line.Label, "not-checked") {
				line.Text = shortened(line.Text, max(s.Width-len(line.Label)-len("  : ..."), 24))
			}
			s.remarks("  ", []remark{line})
		}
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
