package reports

import (
	"fmt"
	"slices"
	"strings"
)

// Violations that are alike are told together once there are more than this.
const fewViolations = 3

func (s *screen) violations(runs series, detail detail) {
	all := runs.violations()
	groups := slices.Collect(slices.Chunk(all, 1))
	if len(all) > fewViolations {
		groups = grouped[[]sighting](all, likeness)
	}
	var earlier []sighting
	untold := len(all)
	for _, alike := range groups[:min(len(groups), detail.groups)] {
		first := alike[0]
		s.blank()
		s.violation(runs, first)
		if slices.ContainsFunc(earlier, first.isExplainedBy) {
			s.line(bold, "  Causes: ", "as above")
		} else if len(earlier) < detail.timelines {
			s.timeline(first)
			earlier = append(earlier, first)
		}
		s.advice(first)
		alike = alike[:min(len(alike), 1+detail.likewise)]
		if untold -= len(alike); len(alike) > 1 {
			s.line(bold, fmt.Sprintf("  Likewise, %d more:", len(alike)-1), "")
		}
		for _, seen := range alike[1:] {
			s.line(plain, "    ", fmt.Sprintf("%s: %s (%s)", seen.Subject, seen.Message, runs.when(seen)))
		}
		s.fixes(runs, alike)
	}
	if untold > 0 {
		s.blank()
		s.line(red, fmt.Sprintf("And %s. ", counted(untold, "more violation")), "-o markdown and --report have them all, and --fixes saves every fix.")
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
		when += "; " + s.share(seen.seeds, seen.first)
	}
	if seen.run != seen.first {
		return when + fmt.Sprintf(", shown at its longest, seed %d", seen.run.Seed)
	}
	if longest := lasting(seen.longest); seen.longestSeed != 0 && seen.longestSeed != seen.run.Seed && longest != lasting(seen.To-seen.From) {
		when += fmt.Sprintf(", longest at seed %d (%s)", seen.longestSeed, longest)
	}
	return when
}

func (s *screen) timeline(seen sighting) {
	for _, step := range story(seen.Finding, seen.run) {
		s.line(faint, fmt.Sprintf("  %8s %c ", sinceStart(step.at, seen.run), step.sign), step.text)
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
		text := trialOf(seen.Fix, seen.run)
		if seen.Fix.Trial != nil && len(runs) > 1 {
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
