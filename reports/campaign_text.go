package reports

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/scenarios"
)

// WriteCampaignJSON writes a campaign as a document of kind Campaign.
func WriteCampaignJSON(w io.Writer, summary *campaign.Summary) error {
	return writeDocument(w, shownCampaign(summary))
}

// shownCampaign is a campaign as it may be shown. A message can quote an object that was refused.
func shownCampaign(summary *campaign.Summary) *campaign.Summary {
	copied := *summary
	copied.Findings = slices.Clone(summary.Findings)
	for i := range copied.Findings {
		copied.Findings[i].Message = redact.Message(copied.Findings[i].Message)
	}
	return &copied
}

// WriteCampaignText writes what a campaign found, then what its runs reached.
func WriteCampaignText(w io.Writer, summary *campaign.Summary, options TextOptions) error {
	s := &screen{TextOptions: options}
	s.campaignHeadline(summary)
	for _, finding := range shownCampaign(summary).Findings {
		s.blank()
		s.campaignFinding(finding, summary.Guests)
	}
	s.blank()
	s.campaignCoverage(summary)
	s.blank()
	for _, part := range summary.Parts {
		s.campaignPart(part)
	}
	return s.flush(w)
}

func (s *screen) campaignHeadline(c *campaign.Summary) {
	look, found := green, "No findings"
	if len(c.Findings) > 0 {
		look, found = red, counted(len(c.Findings), "finding")
	} else if c.Inconclusive > 0 {
		look, found = yellow, "Inconclusive: no findings"
	}
	s.line(look, found+" ", fmt.Sprintf("in %s of %s (%.1f s, %.0f runs a second).",
		counted(c.Runs, "run"), cmp.Or(c.Input, "generated scenarios"), c.Seconds, float64(c.Runs)/max(c.Seconds, 0.01)))
	if len(c.Defects) > 0 {
		s.line(plain, "Defects: ", strings.Join(c.Defects, ", "))
	}
	if len(c.Allow) > 0 {
		s.line(plain, "Allowed: ", strings.Join(c.Allow, ", "))
	}
	if first := c.FirstFinding; first != nil {
		s.line(plain, "", fmt.Sprintf("The first finding came in run %d, after %.1f s. Shrinking took %.1f s.", first.Runs, first.Seconds, c.ShrinkSeconds))
	}
	if c.Inconclusive > 0 {
		s.line(plain, "", fmt.Sprintf("In %s something was not checked, such as a kind of object that a dump lacks: `upsim run` names it.", counted(c.Inconclusive, "run")))
	}
	if len(c.MissingShards) > 0 {
		s.line(yellow, "Missing shards: ", shortened(strings.Join(c.MissingShards, ", "), 300))
	}
}

func (s *screen) campaignFinding(finding campaign.Finding, guests []scenarios.Guest) {
	s.line(red, finding.Invariant+" ", strings.TrimSpace(fmt.Sprintf("%s (%s, first in run %d)", finding.Subject, counted(finding.Count, "run"), finding.Run)))
	s.line(plain, "  ", finding.Message)
	size := "Shrunk to " + counted(finding.Lines, "line")
	if !finding.Shrunk {
		size = fmt.Sprintf("%s (%s)", counted(finding.Lines, "line"), cmp.Or(finding.Note, "not shrunk yet"))
	}
	s.command("  "+size+": ", runCommand(finding.Path(), guests))
}

func (s *screen) campaignCoverage(c *campaign.Summary) {
	// The lists are long, so they are wrapped in a file too.
	defer func(width int) { s.Width = width }(s.Width)
	s.Width = cmp.Or(s.Width, 100)
	var reached []string
	for _, name := range slices.Sorted(maps.Keys(c.Coverage)) {
		reached = append(reached, fmt.Sprintf("%s:%d", name, c.Coverage[name]))
	}
	if len(reached) > 0 {
		s.line(bold, "Runs that reached each situation: ", strings.Join(reached, " "))
	}
	s.line(bold, "Situations never reached: ", cmp.Or(strings.Join(c.NeverReached, " "), "none"))
}

func (s *screen) campaignPart(part campaign.Part) {
	what := fmt.Sprintf("Seed %d", part.Seed)
	if part.Shard.Count > 1 {
		what += fmt.Sprintf(", shard %s,", part.Shard)
	}
	if !part.Finished {
		what += " is unfinished, and the same command resumes it. It"
	}
	s.command("", what+" is saved in "+shell.Join(part.Folder))
}

// runCommand repeats a finding, from any folder.
func runCommand(file string, guests []scenarios.Guest) string {
	words := []string{"upsim", "run", absolute(file)}
	for _, guest := range guests {
		guest.Program = absolute(guest.Program)
		words = append(words, guest.Flags()...)
	}
	return shell.Join(words...)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
