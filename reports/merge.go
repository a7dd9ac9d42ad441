package reports

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

var seedFlag = regexp.MustCompile(` --seed \d+`)

// loadedResults are those of one folder.
type loadedResults struct {
	*Results
	path string
}

// mergeResults counts a run that is in several folders once. Runs that have one
// name and are not seeds of the same input get their folder in their variant.
func mergeResults(all []loadedResults) (*Results, error) {
	merged := &Results{build: all[0].build}
	origin := map[*scenarios.Result]loadedResults{}
	var runs []*scenarios.Result
	for _, loaded := range all {
		if loaded.build != merged.build {
			return nil, fmt.Errorf("cannot merge %s with %s, which is from another build of upsim (%s, not %s): a seed means a run only within one build",
				loaded.path, all[0].path, merged.build, loaded.build)
		}
		merged.Gone = append(merged.Gone, loaded.Gone...)
		for _, run := range loaded.Runs {
			origin[run], runs = loaded, append(runs, run)
		}
	}
	for _, named := range seriesOf(runs) {
		seeds := grouped[series](named, func(run *scenarios.Result) uint64 { return run.Seed })
		if slices.ContainsFunc(seeds, series.disagree) || named.ofSeveralInputs() {
			seeds = nil
			for _, run := range named {
				if len(all) > 1 {
					run.Variant = strings.TrimSpace(run.Variant + " (" + origin[run].path + ")")
				}
				seeds = append(seeds, series{run})
			}
		}
		for _, copies := range seeds {
			merged.Runs = append(merged.Runs, copies[0])
			for _, run := range copies {
				if recorded := origin[run].recordings[run]; recorded != nil {
					merged.keep(copies[0], recorded)
				}
			}
		}
	}
	return merged, nil
}

// disagree reports whether runs of one seed went or were judged differently.
func (s series) disagree() bool {
	return slices.ContainsFunc(s, func(run *scenarios.Result) bool {
		return run.TraceDigest != s[0].TraceDigest || run.Verdict != s[0].Verdict || len(run.Violations) != len(s[0].Violations)
	})
}

func (s series) ofSeveralInputs() bool {
	input := seedFlag.ReplaceAllString(s[0].Replay, "")
	return slices.ContainsFunc(s, func(run *scenarios.Result) bool { return seedFlag.ReplaceAllString(run.Replay, "") != input })
}
