package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios/invariant"
)

// outage is a row of the table of what goes down or hangs. The page shows its fields.
type outage struct {
	Workload, Longest, Seeds, Why string
	seen                          sighting
}

// outages has each hang, and then each workload's longest outage, worst first.
func (s series) outages() (rows []outage) {
	all := slices.DeleteFunc(slices.Concat(s.violations(), s.warnings()), func(seen sighting) bool { return seen.Outage == nil && !seen.hangs() })
	seconds := func(seen sighting) float64 {
		if seen.hangs() {
			return math.Inf(1)
		}
		return seen.To - seen.From
	}
	slices.SortStableFunc(all, func(a, b sighting) int { return cmp.Compare(seconds(b), seconds(a)) })
	for _, same := range grouped[[]sighting](all, func(seen sighting) string { return fmt.Sprint(seen.Subject, seen.hangs()) }) {
		worst, seeds := same[0], 0
		for _, run := range s {
			if slices.ContainsFunc(slices.Concat(run.Violations, run.Warnings), func(f invariant.Finding) bool {
				return f.Subject == worst.Subject && f.Invariant == worst.Invariant && (f.Outage == nil) == (worst.Outage == nil)
			}) {
				seeds++
			}
		}
		row := outage{Workload: worst.Subject, Longest: "hangs", Seeds: fmt.Sprintf("%d/%d", seeds, len(s)), Why: worst.Message, seen: worst}
		if !worst.hangs() {
			row.Longest, row.Why = lasting(seconds(worst)), worst.Outage.Why
			if lastsToTheEnd(worst.Finding, worst.run) {
				row.Longest = "for good"
			}
		}
		if word := standing(worst.Finding); word != "" {
			row.Why = "(" + word + ") " + row.Why
		}
		rows = append(rows, row)
	}
	return rows
}

func (s sighting) hangs() bool {
	return s.Invariant == "update-finishes" && s.run.Outcome == invariant.Stuck && slices.ContainsFunc(s.run.Violations, func(f invariant.Finding) bool {
		return f.Invariant == s.Invariant && f.Subject == s.Subject
	})
}

// withoutOutages leaves the warnings that the table does not tell.
func withoutOutages(warnings []sighting) []sighting {
	return slices.DeleteFunc(warnings, func(seen sighting) bool { return seen.Outage != nil })
}

// outageTable gives each row one line, and has at most that many.
func (s *screen) outageTable(all []outage, most int) {
	if len(all) == 0 {
		return
	}
	told := all
	if len(all) > most+1 {
		told = all[:most]
	}
	const longestName, otherColumns, leastWhy = 52, 19, 24
	rows, nameWidth := make([]row, len(told)), 0
	for i, each := range told {
		name := each.Workload
		if s.Width > 0 && len(name) > longestName {
			// A namespace and a name tell workloads apart better than their kind.
			_, name, _ = strings.Cut(name, "/")
			if over := len(name) - longestName; over > 0 {
				name = "..." + strings.ToValidUTF8(name[over+3:], "")
			}
		}
		rows[i], nameWidth = row{bold, []string{name, each.Longest, each.Seeds, each.Why}}, max(nameWidth, len(name))
	}
	for _, row := range rows {
		if s.Width > 0 {
			row.cells[3] = shortened(row.cells[3], max(s.Width-nameWidth-otherColumns-len("..."), leastWhy))
		}
	}
	s.table([]string{"WHAT GOES DOWN", "LONGEST", "SEEDS", "WHY"}, rows)
	if rest := all[len(told):]; len(rest) > 0 {
		s.line(plain, "", fmt.Sprintf("And %d more, the worst of them %s. -o markdown and --report have them all.", len(rest), rest[0].Longest))
	}
}
