package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// The variants that each built-in scenario has.
const (
	reportedVariant = "as-reported"
	fixedVariant    = "fixed"
)

// overallHeadline follows the verdict of several variants.
func overallHeadline(all []series) string {
	passed := 0
	for _, each := range all {
		if worstVerdict(each) == scenarios.Passed {
			passed++
		}
	}
	subject := cmp.Or(all[0][0].Scenario, "the update")
	if count := len(byScenario(all)); count > 1 {
		subject = counted(count, "scenario")
	}
	return fmt.Sprintf("%d of %s of %s went as expected, on %s", passed, counted(len(all), "variant"), subject, seedsOf(slices.Concat(all...)))
}

func byScenario(all []series) [][]series {
	return grouped[[]series](all, func(each series) string { return each[0].Scenario })
}

func (s *screen) overview(all []series) {
	verdict := worstVerdict(slices.Concat(all...))
	s.line(styleOf(verdict), string(verdict)+"  ", overallHeadline(all))
	s.blank()
	groups := byScenario(all)
	if len(groups) > 1 && !slices.ContainsFunc(groups, func(variants []series) bool {
		return variantNamed(variants, reportedVariant) == nil || variantNamed(variants, fixedVariant) == nil
	}) {
		s.scenarioTable(groups)
	} else {
		s.variantTable(all, len(groups) > 1)
		s.passedVariants(all)
	}
	if replay := all[0].telling().Replay; replay != "" && verdict == scenarios.Passed {
		s.blank()
		s.replay("To see one in full", replay)
	}
}

// passedVariants tells what a row of the table would pass over in silence.
func (s *screen) passedVariants(all []series) {
	var warnings []sighting
	var remarks []remark
	firstIn := map[[3]string]string{}
	for _, each := range all {
		if worstVerdict(each) != scenarios.Passed {
			continue
		}
		for _, seen := range each.warnings() {
			key := [3]string{seen.Invariant, seen.Subject, standing(seen.Finding)}
			if firstIn[key] = cmp.Or(firstIn[key], each.title()); firstIn[key] == each.title() {
				warnings = append(warnings, seen)
			}
		}
		for _, seen := range each.violations() {
			if seen.Allowed && !seen.Expected {
				remarks = append(remarks, remark{"Allowed in " + each.title(), seen.Invariant + ": " + caseOf([]sighting{seen}, longestCase)})
			}
		}
	}
	s.warnings(warnings, details[0])
	if remarks = append(remarks, slices.Concat(all...).omissions()...); len(remarks) > 0 {
		s.blank()
		s.remarks("", remarks)
	}
}

func variantNamed(variants []series, name string) series {
	if at := slices.IndexFunc(variants, func(each series) bool { return each[0].Variant == name }); at >= 0 {
		return variants[at]
	}
	return nil
}

// scenarioTable has a row for each replayed bug: with it, and without.
func (s *screen) scenarioTable(groups [][]series) {
	var rows []row
	for _, variants := range groups {
		verdict := worstVerdict(slices.Concat(variants...))
		rows = append(rows, row{styleOf(verdict), []string{
			string(verdict), variants[0][0].Scenario, fmt.Sprint(len(variants)),
			variantNamed(variants, reportedVariant).gist(), variantNamed(variants, fixedVariant).gist(),
		}})
	}
	s.table([]string{"VERDICT", "SCENARIO", "VARIANTS", "AS REPORTED", "FIXED"}, rows)
	s.blank()
	s.line(plain, "", "Each scenario is a publicly reported bug. Passed means that it shows as reported, and that its fix holds.")
}

func (s *screen) variantTable(all []series, withScenario bool) {
	var rows []row
	for _, each := range all {
		verdict, name := worstVerdict(each), each[0].Variant
		if withScenario || name == "" {
			name = each.title()
		}
		what := "no violation"
		if violations := each.violations(); len(violations) > 0 {
			what = violations[0].Invariant
			if violations[0].accepted() {
				what += " (" + standing(violations[0].Finding) + ")"
			}
			what += ": " + shortened(violations[0].Message, 80)
		}
		rows = append(rows, row{styleOf(verdict), []string{string(verdict), name, each.outcomes(), what}})
	}
	s.table([]string{"VERDICT", "VARIANT", "OUTCOME", "FIRST FINDING"}, rows)
}

func (s series) outcomes() string {
	var outcomes []string
	for _, same := range s.byOutcome() {
		outcomes = append(outcomes, string(same[0].Outcome))
	}
	return strings.Join(outcomes, " or ")
}

// gist is a few words on what happened.
func (s series) gist() string {
	outcome, violations := s.outcomes(), s.violations()
	switch {
	case len(violations) == 0 && outcome == string(invariant.Completed):
		return "completes"
	case len(violations) == 0 && outcome == string(invariant.Blocked):
		return "is refused"
	case len(violations) == 0:
		return outcome
	}
	// That a stuck update does not finish goes without saying.
	violations = slices.DeleteFunc(violations, func(seen sighting) bool {
		return outcome == string(invariant.Stuck) && seen.Invariant == "update-finishes"
	})
	var words []string
	if outcome == string(invariant.Stuck) {
		words = append(words, "hangs")
	} else if outcome != string(invariant.Completed) {
		words = append(words, outcome)
	}
	if len(violations) > 0 {
		words = append(words, "breaks "+violations[0].Invariant)
	}
	return strings.Join(words, ", ")
}
