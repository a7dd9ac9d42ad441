package main

import (
	"fmt"
	"io"
	"time"

	"github.com/upsim/upsim/fuzz/campaign"
)

// fuzzProgress says how a campaign starts, and how far it is. A terminal has one
// line that is written over. A log gets a line a minute, and one for new findings.
type fuzzProgress struct {
	out    io.Writer
	status statusLine
	// remark is said once the input has proved good.
	remark string

	loggedAt       time.Time
	loggedFindings int
}

func (p *fuzzProgress) show(s *campaign.Summary) {
	if p.loggedAt.IsZero() {
		p.loggedAt, p.loggedFindings = time.Now(), len(s.Findings)
		if p.remark != "" {
			fmt.Fprintln(p.out, p.remark)
		}
		if s.Runs > 0 {
			fmt.Fprintf(p.out, "Resuming the campaign in %q after %d runs and %.0f s, which count towards the limits.\n", s.Parts[0].Folder, s.Runs, s.Seconds)
		}
	}
	if _, isTerminal := terminalWidth(p.out); isTerminal {
		p.status.show(progressLine(s))
	} else if time.Since(p.loggedAt) >= time.Minute || len(s.Findings) > p.loggedFindings {
		p.loggedAt, p.loggedFindings = time.Now(), len(s.Findings)
		fmt.Fprintln(p.out, progressLine(s))
	}
}

func progressLine(s *campaign.Summary) string {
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
	return line
}
