package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// To fit a screen, violations that are alike are told together once there are
// more than a few, only the first get their timeline, and only so many are told at all.
const (
	fewViolations  = 3
	mostTimelines  = 4
	mostViolations = 30
)

func (s *screen) violations(runs series) {
	all := runs.violations()
	told := all[:min(len(all), mostViolations)]
	groups := slices.Collect(slices.Chunk(told, 1))
	if len(told) > fewViolations {
		groups = grouped[[]sighting](told, likeness)
	}
	var earlier []sighting
	for _, alike := range groups {
		first := alike[0]
		s.blank()
		s.violation(runs, first)
		if slices.ContainsFunc(earlier, first.isExplainedBy) {
			s.line(bold, "  Causes: ", "as above")
		} else if len(earlier) < mostTimelines {
			s.timeline(first)
			earlier = append(earlier, first)
		}
		s.advice(first)
		if len(alike) > 1 {
			s.line(bold, fmt.Sprintf("  Likewise, %d more:", len(alike)-1), "")
		}
		for _, seen := range alike[1:] {
			s.line(plain, "    ", fmt.Sprintf("%s: %s (%s)", seen.Subject, seen.Message, runs.when(seen)))
		}
		s.fixes(runs, alike)
	}
	if more := len(all) - len(told); more > 0 {
		s.blank()
		s.line(red, fmt.Sprintf("And %d more. ", more), "-o json and --report have them all.")
	}
}

// likeness is the same for violations to which the same is to be done.
func likeness(seen sighting) [3]string {
	return [3]string{seen.Invariant, standing(seen.Finding), seen.Advice}
}

func (s sighting) isExplainedBy(other sighting) bool {
	return len(s.Cause) > 0 && s.run == other.run && s.Subject == other.Subject && s.To == other.To &&
		!slices.ContainsFunc(s.Cause, func(cause string) bool { return !slices.Contains(other.Cause, cause) })
}

func (s *screen) violation(runs series, seen sighting) {
	look, label := red, "Violation"
	if seen.accepted() {
		look, label = yellow, "Violation ("+standing(seen.Finding)+")"
	}
	s.line(look, label+" of "+seen.Invariant+": ", seen.Subject)
	s.line(plain, "  ", seen.Message)
	s.line(bold, "  When: ", runs.when(seen))
}

// when says when and where a violation was first seen, and in how many seeds.
func (s series) when(seen sighting) string {
	when := interval(seen.Finding, seen.run)
	if seen.Node != "" {
		when += ", node " + seen.Node
	}
	if len(s) > 1 {
		when += "; " + s.share(seen.seeds, seen.run)
	}
	if longest := lasting(seen.longest); seen.longestSeed != 0 && seen.longestSeed != seen.run.Seed && longest != lasting(seen.To-seen.From) {
		when += fmt.Sprintf(", longest at seed %d (%s)", seen.longestSeed, longest)
	}
	return when
}

func (s *screen) timeline(seen sighting) {
	for _, step := range story(seen.Finding, seen.run) {
		s.line(faint, fmt.Sprintf("  %9s %c ", moment(step.at), step.sign), step.text)
	}
}

func (s *screen) advice(seen sighting) {
	if seen.Advice != "" {
		s.line(bold, "  Advice: ", seen.Advice)
	}
}

// fixes gives the commands, under what came of trying them.
func (s *screen) fixes(runs series, violations []sighting) {
	trial := func(seen sighting) string {
		text := trialOf(seen.Fix)
		if seen.Fix.Trial == nil {
			return text
		}
		if seen.Fix.Trial.Passes && lacksKinds(seen.run) {
			text += ", as far as the dump shows"
		}
		if len(runs) > 1 {
			text += fmt.Sprintf(" (seed %d)", seen.run.Seed)
		}
		return text
	}
	fixable := slices.DeleteFunc(slices.Clone(violations), func(seen sighting) bool { return seen.Fix == nil })
	for _, same := range grouped[[]sighting](fixable, trial) {
		s.line(bold, "  Fix: ", trial(same[0]))
		var given []string
		for _, seen := range same {
			for _, command := range fixCommands(seen.Fix) {
				if !slices.Contains(given, command) {
					given = append(given, command)
					s.command(strings.Repeat(" ", 4), command)
				}
			}
		}
	}
}

func lacksKinds(run *scenarios.Result) bool {
	return slices.ContainsFunc(run.Warnings, func(warning invariant.Finding) bool { return warning.Invariant == "not-checked" })
}
