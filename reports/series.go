package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// series is the runs of one variant of one scenario: its seeds.
type series []*scenarios.Result

func seriesOf(runs []*scenarios.Result) []series {
	return grouped[series](runs, func(run *scenarios.Result) [6]string {
		return [6]string{run.Scenario, run.Variant, run.From, run.To, run.Backend, strings.Join(run.Defects, " ")}
	})
}

// grouped splits values by a key, keeping the order in which keys first appear.
func grouped[Group ~[]V, V any, K comparable](values []V, key func(V) K) []Group {
	var groups []Group
	index := map[K]int{}
	for _, value := range values {
		at, known := index[key(value)]
		if !known {
			at, groups = len(groups), append(groups, nil)
			index[key(value)] = at
		}
		groups[at] = append(groups[at], value)
	}
	return groups
}

// title names what was run.
func (s series) title() string {
	run := s[0]
	if name := nameOf(run); name != "" {
		return name
	}
	return updateOf(run)
}

func nameOf(run *scenarios.Result) string {
	if run.Scenario != "" && run.Variant != "" {
		return run.Scenario + "/" + run.Variant
	}
	return run.Scenario + run.Variant
}

func updateOf(run *scenarios.Result) string {
	switch {
	case run.From != "" && run.To != "":
		return run.From + " to " + run.To
	case run.To != "":
		return "update to " + run.To
	case run.From != "":
		return "nodes of " + run.From
	}
	return "update of the nodes"
}

// telling is the run to look at first: the first that failed, or else the first.
func (s series) telling() *scenarios.Result {
	verdict := worstVerdict(s)
	return s[max(0, slices.IndexFunc(s, func(run *scenarios.Result) bool { return run.Verdict == verdict }))]
}

// share says how many of the seeds had something, and which was the first.
func (s series) share(count int, first *scenarios.Result) string {
	return fmt.Sprintf("%d of %s, first at seed %d", count, counted(len(s), "seed"), first.Seed)
}

func (s series) byOutcome() []series {
	return grouped[series](s, func(run *scenarios.Result) invariant.Outcome { return run.Outcome })
}

// sighting is a finding as it first appeared in a series or, if it is an outage, as it lasted longest.
type sighting struct {
	invariant.Finding
	run, first *scenarios.Result
	// seeds counts the runs that have it.
	seeds int
	// longest is the most seconds that it lasted, of the times that it ended.
	longest     float64
	longestSeed uint64
}

func (s sighting) accepted() bool { return s.Allowed || s.Expected }

// standing says why a finding does not fail the run, if that is so.
func standing(finding invariant.Finding) string {
	switch {
	case finding.Expected:
		return "expected"
	case finding.Known:
		return "known"
	case finding.Allowed:
		return "allowed"
	}
	return ""
}

func (s series) sightings(findingsOf func(*scenarios.Result) []invariant.Finding) []sighting {
	type topic struct{ invariant, subject, standing string }
	var sightings []sighting
	// A run can have several findings on one topic. Those of other runs are matched in turn.
	known := map[topic][]int{}
	for _, run := range s {
		met := map[topic]int{}
		for _, finding := range findingsOf(run) {
			about := topic{finding.Invariant, finding.Subject, standing(finding)}
			if met[about] == len(known[about]) {
				known[about] = append(known[about], len(sightings))
				sightings = append(sightings, sighting{Finding: shownFinding(finding), run: run, first: run})
			}
			seen := &sightings[known[about][met[about]]]
			if seen.seeds++; finding.Outage != nil && finding.To-finding.From > seen.To-seen.From {
				seen.Finding, seen.run = shownFinding(finding), run
			}
			if lasted := finding.To - finding.From; lasted > seen.longest && !lastsToTheEnd(finding, run) {
				seen.longest, seen.longestSeed = lasted, run.Seed
			}
			met[about]++
		}
	}
	return sightings
}

// violations puts first what fails the run, and of that what ended the update.
func (s series) violations() []sighting {
	rank := func(seen sighting) (rank int) {
		if seen.accepted() {
			rank += 2
		}
		if seen.Invariant != "no-crash" && seen.Invariant != "update-finishes" {
			rank++
		}
		return rank
	}
	sightings := s.sightings(func(run *scenarios.Result) []invariant.Finding { return run.Violations })
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(rank(a), rank(b)) })
	// Outages change places only among themselves, so that the longest is told first.
	outages := slices.DeleteFunc(slices.Clone(sightings), func(seen sighting) bool { return seen.Outage == nil })
	slices.SortStableFunc(outages, func(a, b sighting) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(b.To-b.From, a.To-a.From)) })
	for i, seen := range sightings {
		if seen.Outage != nil {
			sightings[i], outages = outages[0], outages[1:]
		}
	}
	return sightings
}

func (s series) warnings() []sighting {
	return s.sightings(func(run *scenarios.Result) []invariant.Finding { return run.Warnings })
}

// surprises are those that the violations do not already tell.
func (s series) surprises(withHang bool) []string {
	type occurrence struct {
		text string
		run  *scenarios.Result
	}
	var all []occurrence
	for _, run := range s {
		// The last of a run's surprises stand for its findings, one each.
		violations, warnings := unaccepted(run.Violations), unaccepted(run.Warnings)
		if !run.Strict {
			warnings = 0
		}
		for _, text := range run.Surprises[:max(0, len(run.Surprises)-violations-warnings)] {
			if withHang || run.Outcome != invariant.Stuck || slices.Contains(run.Unmet, text) {
				all = append(all, occurrence{text, run})
			}
		}
		if warnings > 0 {
			all = append(all, occurrence{"there are warnings, and the run is strict", run})
		}
	}
	var surprises []string
	for _, same := range grouped[[]occurrence](all, func(o occurrence) string { return o.text }) {
		text := same[0].text
		if len(s) > 1 {
			text += " (" + s.share(len(same), same[0].run) + ")"
		}
		surprises = append(surprises, text)
	}
	return surprises
}

// checked has the most subjects that any seed gave each invariant.
func (s series) checked() map[string]int {
	most := map[string]int{}
	for _, run := range s {
		for name, count := range run.Checked { // any order
			most[name] = max(most[name], count)
		}
		// What is violated was exercised, whatever it counted.
		for _, violation := range run.Violations {
			most[violation.Invariant] = max(most[violation.Invariant], 1)
		}
	}
	return most
}

func (s series) notExercised() []string {
	checked := s.checked()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(checked)), func(name string) bool { return checked[name] > 0 })
}

// cutShort reports whether a crash ended a run before all could be judged.
func (s series) cutShort() bool {
	return slices.ContainsFunc(s, func(run *scenarios.Result) bool { return run.Outcome == invariant.Crashed })
}

// held has the invariants that were exercised, and violated on no seed.
func (s series) held() []string {
	if s.cutShort() {
		return nil
	}
	checked := s.checked()
	for _, run := range s {
		for _, violation := range run.Violations {
			delete(checked, violation.Invariant)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(checked)), func(name string) bool { return checked[name] == 0 })
}

// unusedAllow has the entries that matched nothing on any seed.
func (s series) unusedAllow() []string {
	return slices.DeleteFunc(slices.Clone(s[0].UnusedAllow), func(entry string) bool {
		return slices.ContainsFunc(s, func(run *scenarios.Result) bool { return !slices.Contains(run.UnusedAllow, entry) })
	})
}

func unaccepted(findings []invariant.Finding) (count int) {
	for _, finding := range findings {
		if standing(finding) == "" {
			count++
		}
	}
	return count
}
