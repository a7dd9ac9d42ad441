package main

import (
	"fmt"
	"io"

	"github.com/upsim/upsim/fuzz/campaign"
)

// fuzzProgress says how a campaign starts and, on a terminal, how far it is.
type fuzzProgress struct {
	out    io.Writer
	status statusLine
	// remark is said once the input has proved good.
	remark  string
	started bool
}

func (p *fuzzProgress) show(s *campaign.Summary) {
	if !p.started {
		p.started = true
		if p.remark != "" {
			fmt.Fprintln(p.out, p.remark)
		}
		if s.Runs > 0 {
			fmt.Fprintf(p.out, "Resuming the campaign in %q after %d runs and %.0f s, which count towards the limits.\n", s.Parts[0].Folder, s.Runs, s.Seconds)
		}
	}
	line := fmt.Sprintf("%.0f s  runs: %d (%.0f/s)  findings: %d", s.Seconds, s.Runs, float64(s.Runs)/max(s.Seconds, 0.01), len(s.Findings))
	waiting := 0
	for _, finding := range s.Findings {
		if !finding.Shrunk && finding.Note == "" {
			waiting++
		}
	}
	if waiting > 0 {
		line += fmt.Sprintf(" (%d to shrink)", waiting)
	}
	p.status.show(line)
}
