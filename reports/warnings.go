package reports

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const (
	longestCase = 210
	// longestPremise is for kinds of which several cases share the line.
	longestPremise = 130
	mostPremises   = 4
)

// warningLines gives one line for each kind of warning, with its telling cases.
func warningLines(warnings []sighting) []remark {
	var lines []remark
	for _, kind := range grouped[[]sighting](warnings, func(seen sighting) string { return seen.Invariant }) {
		label := kind[0].Invariant
		var notes []string
		if len(kind) > 1 {
			notes = append(notes, fmt.Sprint(len(kind)))
		}
		for _, same := range grouped[[]sighting](kind, func(seen sighting) string { return standing(seen.Finding) }) {
			if word := standing(same[0].Finding); word != "" && len(same) == len(kind) {
				notes = append(notes, word)
			} else if word != "" {
				notes = append(notes, fmt.Sprintf("%d %s", len(same), word))
			}
		}
		if len(notes) > 0 {
			label += " (" + strings.Join(notes, ", ") + ")"
		}
		lines = append(lines, remark{label, tellingCases(kind)})
	}
	return lines
}

func tellingCases(kind []sighting) string {
	if len(kind) == 1 {
		return caseOf(kind, 2*longestCase)
	}
	var cases []string
	// Each premise of the verdict counts. Of other kinds, the worst case stands for the rest.
	most, longest := 1, longestCase
	if slices.Contains([]string{"assumed", "not-checked", "not-modelled"}, kind[0].Invariant) {
		most, longest = mostPremises, longestPremise
	}
	if kind[0].Invariant == "not-checked" {
		longest = longestCase // it says how to close the gap
	}
	others := slices.SortedStableFunc(slices.Values(kind), moreTelling)
	untold := 0
	for i, same := range grouped[[]sighting](others, func(seen sighting) string { return seen.Message }) {
		if i < most {
			cases = append(cases, caseOf(same, longest))
		} else {
			untold += len(same)
		}
	}
	if untold > 0 {
		cases = append(cases, fmt.Sprintf("and %d more", untold))
	}
	return strings.Join(cases, " | ")
}

// moreTelling puts first what bears on running pods, and of that the longest.
func moreTelling(a, b sighting) int {
	rank := func(seen sighting) (rank int) {
		if seen.accepted() {
			rank += 4
		}
		for _, part := range []string{"spec.template.", "spec."} {
			if !slices.ContainsFunc(seen.Fields, func(field string) bool { return strings.HasPrefix(field, part) }) {
				rank++
			}
		}
		return rank
	}
	outage := func(seen sighting) float64 {
		if seen.Invariant != "available" && seen.Invariant != "service-targets" {
			return 0
		}
		return seen.To - seen.From
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(outage(b), outage(a)))
}

// caseOf tells warnings that have one message.
func caseOf(same []sighting, longest int) string {
	subject, message := same[0].Subject, same[0].Message
	if file, rest, found := strings.Cut(message, ":"); found && same[0].Invariant == "input" && !strings.Contains(file, " ") {
		message = filepath.Base(file) + ":" + rest
	}
	switch {
	case len(same) > 1:
		subject += " and " + counted(len(same)-1, "other")
	case subject == "" || subject == "ClusterVersion/version" || strings.Contains(message, subject):
		return shortened(message, longest)
	}
	return subject + ": " + shortened(message, longest)
}
