package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports/internal/folder"
	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
)

// Saved is what [Load] found. Exactly one of its fields is set.
type Saved struct {
	Results  *Results
	Campaign *campaign.Summary
}

// Load reads folders and merges them. They must be of one build of upsim, and
// hold either all results or all campaigns. Results read their traces from the
// folders when they are saved again.
func Load(folders ...string) (Saved, error) {
	var results []loadedResults
	var campaigns []*campaign.Summary
	for _, path := range folders {
		saved, err := loadFolder(path)
		switch {
		case err != nil:
			return Saved{}, err
		case saved.Campaign != nil:
			campaigns = append(campaigns, saved.Campaign)
		default:
			results = append(results, loadedResults{saved.Results, path})
		}
	}
	switch {
	case len(results) == 0:
		merged, err := campaign.Merge(campaigns...)
		return Saved{Campaign: merged}, err
	case len(campaigns) > 0:
		return Saved{}, fmt.Errorf("%s holds the results of runs, which cannot be merged with a campaign: report on each by itself", results[0].path)
	}
	merged, err := mergeResults(results)
	return Saved{Results: merged}, err
}

func loadFolder(path string) (saved Saved, err error) {
	if info, err := os.Stat(path); err != nil {
		return saved, fmt.Errorf("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	} else if !info.IsDir() {
		return saved, fmt.Errorf("%s is a file: give the folder that --report or a campaign wrote", path)
	}
	// A campaign may have gone on since its page was saved beside it.
	if saved.Campaign, err = campaign.Load(path); !errors.Is(err, fs.ErrNotExist) {
		return saved, err
	}
	report, err := folder.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s holds no saved report or campaign: it has neither %s nor campaign.json", path, folder.IndexFile)
	case err != nil:
	case report.Has(campaignFile):
		saved.Campaign, err = loadCampaign(report, path)
	default:
		saved.Results, err = loadResults(report, path)
	}
	return saved, err
}

// loadJSON decodes a file of a report, and then checks what it got.
func loadJSON[T any](report *folder.Saved, path, name string, valid func(T) bool) (value T, err error) {
	var data bytes.Buffer
	if err := report.Copy(&data, name); err != nil {
		return value, err
	}
	if err = json.Unmarshal(data.Bytes(), &value); err == nil && !valid(value) {
		err = errors.New("it is incomplete")
	}
	if err != nil {
		return value, fmt.Errorf("%s is not as upsim saves it: %w", filepath.Join(path, name), err)
	}
	return value, nil
}

func loadCampaign(report *folder.Saved, path string) (*campaign.Summary, error) {
	saved, err := loadJSON(report, path, campaignFile, func(c savedCampaign) bool {
		return c.Summary != nil && len(c.Summary.Parts) > 0 && len(c.Scenarios) == len(c.Summary.Findings)
	})
	if err != nil {
		return nil, err
	}
	for i, text := range saved.Scenarios {
		saved.Summary.Findings[i].Scenario = text
	}
	return saved.Summary, nil
}

func loadResults(report *folder.Saved, path string) (*Results, error) {
	document, err := loadJSON(report, path, resultsFile, func(d resultsDocument) bool {
		return d.header == headerOf("Results") && len(d.Runs) > 0 && !slices.ContainsFunc(d.Runs, func(run *scenarios.Result) bool {
			return run == nil || !slices.Contains([]scenarios.Verdict{scenarios.Passed, scenarios.Failed, scenarios.Inconclusive}, run.Verdict)
		})
	})
	if err != nil {
		return nil, err
	}
	timelines, err := loadJSON(report, path, timelinesFile, func(all []savedTimeline) bool {
		return !slices.ContainsFunc(all, func(t savedTimeline) bool {
			return t.Run < 0 || t.Run >= len(document.Runs) || t.Timeline == nil || slices.Contains(t.Timeline.Lanes, (*timeline.Lane)(nil))
		})
	})
	if err != nil {
		return nil, err
	}
	results := &Results{Runs: document.Runs, Gone: document.Gone, build: document.Build}
	for _, saved := range timelines {
		results.keep(document.Runs[saved.Run], &recording{saved.Timeline, func(w io.Writer) error { return report.Copy(w, saved.Trace) }})
	}
	return results, nil
}
