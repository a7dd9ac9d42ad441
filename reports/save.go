package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports/internal/folder"
	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
)

// The files of a saved report.
const (
	pageFile      = "index.html"
	resultsFile   = "results.json"
	junitFile     = "junit.xml"
	timelinesFile = "timelines.json"
	// onlyTraceFile is the trace's name in a report of one run.
	onlyTraceFile = "trace.jsonl"
	// campaignFile is not campaign.json, so that a report can share a campaign's own folder.
	campaignFile = "campaign-report.json"
)

var notInFileName = regexp.MustCompile(`[^a-z0-9.]+`)

// savedTimeline is an entry of timelines.json.
type savedTimeline struct {
	// Run is an index into the runs of results.json.
	Run      int                `json:"run"`
	Trace    string             `json:"trace"`
	Timeline *timeline.Timeline `json:"timeline"`
}

// savedCampaign is a campaign that needs no other folder.
type savedCampaign struct {
	Summary *campaign.Summary `json:"summary"`
	// Scenarios has the text of each finding's file, as the page shows it.
	Scenarios []string `json:"scenarios"`
}

// CheckFolder reports what would keep [Results.Save] from using a folder, so
// that one can know before the runs. It leaves nothing behind.
//
// Deprecated: This is the command's own plumbing. It keeps working, and gains nothing.
func CheckFolder(path string) error {
	return folder.Check(path, pageFile, resultsFile, junitFile, timelinesFile, onlyTraceFile)
}

// Save writes index.html, results.json, junit.xml and the trace of each recorded
// run into a folder, in place of any report that is there. It writes all of that
// or nothing, and fails rather than replace a file that upsim did not write.
func (r *Results) Save(path string) error {
	if len(r.Runs) == 0 {
		return errNoRuns
	}
	var files []folder.File
	timelines := []savedTimeline{}
	for i, run := range r.Runs {
		if recorded := r.recordings[run]; recorded != nil {
			name := onlyTraceFile
			if len(r.Runs) > 1 {
				name = traceName(run, files)
			}
			files = append(files, folder.File{Name: name, Write: recorded.writeTrace})
			timelines = append(timelines, savedTimeline{i, name, recorded.timeline})
		}
	}
	return folder.Write(path, append(files,
		folder.File{Name: timelinesFile, Write: func(w io.Writer) error { return newEncoder(w).Encode(timelines) }},
		folder.File{Name: resultsFile, Write: r.WriteJSON},
		folder.File{Name: junitFile, Write: r.WriteJUnit},
		folder.File{Name: pageFile, Write: func(w io.Writer) error { return writeResultsPage(w, r, timelines) }},
	))
}

func traceName(run *scenarios.Result, taken []folder.File) string {
	title := strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(series{run}.title()), "-"), "-.")
	stem := fmt.Sprintf("trace-%.100s-seed-%d", title, run.Seed)
	name := stem + ".jsonl"
	for count := 2; slices.ContainsFunc(taken, func(file folder.File) bool { return file.Name == name }); count++ {
		name = fmt.Sprintf("%s.%d.jsonl", stem, count)
	}
	return name
}

// SaveCampaign writes a campaign's page and scenarios into a folder, as [Results.Save] does
// for runs. The folder may be the campaign's own.
func SaveCampaign(path string, summary *campaign.Summary) error {
	saved := savedCampaign{Summary: summary}
	for _, finding := range summary.Findings {
		text := finding.Scenario
		if summary.Input != "" {
			text = maskedScenario(text)
		}
		saved.Scenarios = append(saved.Scenarios, text)
	}
	files := []folder.File{
		{Name: campaignFile, Write: func(w io.Writer) error { return writeDocument(w, saved) }},
		{Name: pageFile, Write: func(w io.Writer) error { return writeCampaignPage(w, saved, path) }},
	}
	for i, text := range saved.Scenarios {
		if text != "" {
			files = append(files, folder.File{Name: saved.copyName(i), Write: func(w io.Writer) error {
				_, err := io.WriteString(w, text)
				return err
			}})
		}
	}
	return folder.Write(path, files)
}

// copyName is that of a finding's scenario in the report's folder.
func (c savedCampaign) copyName(index int) string {
	return fmt.Sprintf("finding-%d-%.60s.yaml", index+1, strings.Trim(notInFileName.ReplaceAllString(c.Summary.Findings[index].Invariant, "-"), "-."))
}
