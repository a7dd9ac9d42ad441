package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// mostSurprises bounds a list that can be as long as what a scenario expects.
const mostSurprises = 5

// headline is the one sentence that follows the verdict.
func (s series) headline() string {
	var outcomes []string
	for _, same := range s.byOutcome() {
		outcome := same.ending()
		if len(same) < len(s) {
			outcome += " (" + s.share(len(same), same[0]) + ")"
		} else if len(s) > 1 {
			outcome += fmt.Sprintf(" on all %d seeds", len(s))
		}
		outcomes = append(outcomes, outcome)
	}
	return fmt.Sprintf("%s: %s, with %s%s", s.title(), strings.Join(outcomes, "; "), tally(s.violations()), toolsOf(s[0]))
}

// toolsOf names the updater and the node strategy, as the flags do.
func toolsOf(run *scenarios.Result) string {
	var tools []string
	if run.Updater != "" && run.From+run.To != "" {
		tools = append(tools, "via "+run.Updater)
	}
	if run.NodeStrategy != "" && run.NodeStrategy != string(scenarios.LeaveNodes) {
		tools = append(tools, "nodes: "+run.NodeStrategy)
	}
	if len(tools) == 0 {
		return ""
	}
	return " (" + strings.Join(tools, ", ") + ")"
}

// ending is the outcome that the runs share, and how long they took to reach it.
func (s series) ending() string {
	took := make([]float64, len(s))
	for i, run := range s {
		took[i] = max(0, run.OutcomeSeconds-run.StartSeconds)
	}
	duration := lasting(slices.Min(took))
	if longest := lasting(slices.Max(took)); longest != duration {
		duration += " to " + longest
	}
	if s[0].Outcome == invariant.Completed {
		return "Completed in " + duration
	}
	return string(s[0].Outcome) + " after " + duration
}

func tally(violations []sighting) string {
	if len(violations) == 0 {
		return "no violation"
	}
	var counts []string
	for _, same := range grouped[[]sighting](violations, func(seen sighting) string { return standing(seen.Finding) }) {
		counts = append(counts, counted(len(same), strings.TrimSpace(standing(same[0].Finding)+" violation")))
	}
	return listed(counts, "and")
}

// setting says what was run, and how far the nodes got.
func (s series) setting() string {
	run := s.telling()
	var parts []string
	if nameOf(run) != "" && run.To != "" {
		parts = append(parts, updateOf(run))
	}
	nodes := fmt.Sprintf("%s: %d drained", counted(run.Nodes.Total, "node"), run.Nodes.Drained)
	if run.Nodes.Rebooted > 0 || run.Nodes.Replaced == 0 {
		nodes += fmt.Sprintf(", %d rebooted", run.Nodes.Rebooted)
	}
	if run.Nodes.Replaced > 0 {
		nodes += fmt.Sprintf(", %d replaced", run.Nodes.Replaced)
	}
	if slices.ContainsFunc(s, func(other *scenarios.Result) bool { return other.Nodes != run.Nodes }) {
		nodes += fmt.Sprintf(" at seed %d", run.Seed)
	}
	parts = append(parts, nodes, seedsOf(s))
	if len(run.Defects) > 0 {
		parts = append(parts, "defects: "+strings.Join(run.Defects, ", "))
	}
	if run.Backend != "memory" {
		parts = append(parts, "on "+run.Backend)
	}
	return strings.Join(append(parts, "times are virtual, from the start of the update"), "; ")
}

func seedsOf(runs []*scenarios.Result) string {
	seeds := make([]uint64, len(runs))
	for i, run := range runs {
		seeds[i] = run.Seed
	}
	slices.Sort(seeds)
	seeds = slices.Compact(seeds)
	first, last := seeds[0], seeds[len(seeds)-1]
	switch {
	case first == last:
		return fmt.Sprintf("seed %d", first)
	case last-first == uint64(len(seeds)-1):
		return fmt.Sprintf("seeds %d to %d", first, last)
	}
	return fmt.Sprintf("%d seeds between %d and %d", len(seeds), first, last)
}

// remark is a labelled line of a summary.
type remark struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// reasons say why the verdict and the outcome are what they are.
func (s series) reasons() []remark {
	var remarks []remark
	failed := slices.DeleteFunc(slices.Clone(s), func(run *scenarios.Result) bool { return run.Verdict != scenarios.Failed })
	if len(s) > 1 && len(failed) > 0 {
		remarks = append(remarks, remark{"Failed on", s.share(len(failed), failed[0])})
	}
	for _, same := range s.byOutcome() {
		if run := same[0]; run.Reason != "" {
			remarks = append(remarks, remark{string(run.Outcome), redact.Message(run.Reason)})
		}
	}
	// The headline has told of a hang, and that is never what one hopes for.
	surprises := s.surprises(false)
	if more := len(surprises) - mostSurprises; more > 1 {
		surprises = append(surprises[:mostSurprises], fmt.Sprintf("and %d more", more))
	}
	for _, surprise := range surprises {
		remarks = append(remarks, remark{"Unexpected", surprise})
	}
	if worstVerdict(s) == scenarios.Inconclusive {
		remarks = append(remarks, remark{"Not proven", "something that could change the answer was not checked: see the not-checked warning, or accept it with --allow not-checked"})
	}
	return remarks
}

// footnotes are what else a reader should know.
func (s series) footnotes() []remark {
	var remarks []remark
	for _, alike := range grouped[[]scenarios.NodePool](s[0].NodePools, func(pool scenarios.NodePool) string { return string(pool.Strategy) + pool.Settings }) {
		if first := alike[0]; first.Strategy != scenarios.RebootNodes || first.MaxUnavailable > 1 {
			names := make([]string, len(alike))
			for i, pool := range alike {
				names[i] = pool.Name
			}
			remarks = append(remarks, remark{"Nodes of " + shortened(listed(names, "and"), 60), string(first.Strategy) + ", " + first.Settings})
		}
	}
	for _, prospect := range s[0].Prospects {
		text := fmt.Sprintf("%s would be accepted", prospect.Version)
		if !prospect.Accepted {
			text = fmt.Sprintf("%s would be refused, by %s", prospect.Version, strings.Join(prospect.HeldBy, "; and by "))
		}
		remarks = append(remarks, remark{"A " + prospect.Update + " update", text})
	}
	if held := s.held(); len(held) > 0 {
		remarks = append(remarks, remark{"Checked and fine", topicsOf(held)})
	}
	return append(remarks, s.omissions()...)
}

// omissions are what was asked for and came to nothing.
func (s series) omissions() (remarks []remark) {
	if unused := s.unusedAllow(); len(unused) > 0 {
		remarks = append(remarks, remark{"Allowed, but matched nothing", strings.Join(unused, ", ")})
	}
	if idle := s.notExercised(); len(idle) > 0 {
		remarks = append(remarks, remark{"Nothing to check", topicsOf(idle)})
	}
	return remarks
}

// topicsOf says in plain words what some invariants are about. A user's own go by their names.
func topicsOf(names []string) string {
	builtIn := scenarios.Invariants()
	return strings.Join(mapped(names, func(name string) string {
		if at := slices.IndexFunc(builtIn, func(entry scenarios.Entry) bool { return entry.Name == name }); at >= 0 {
			return builtIn[at].Topic
		}
		return name
	}), ", ")
}
