package reports

import (
	"fmt"
	"slices"

	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// storyView is a finding of one run, with all that the page says when it is chosen.
type storyView struct {
	invariant.Finding
	ID int
	// Run is the recorded run that it is from, or -1.
	Run int
	// Variant is the index of the run's.
	Variant              int
	Warning              bool
	Label, When, Replay  string
	Standing, TrialWords string
	Commands             []string
	Steps                []stepView
	// Lines has the causes as text, where the run has no steps for them.
	Lines []string
}

type stepView struct {
	timeline.Step
	ID   sim.EventID
	When string
}

type storyKey struct {
	run                         *scenarios.Result
	invariant, subject, message string
	from                        float64
}

// story takes a finding as it may be shown.
func (p *resultsPage) story(run *scenarios.Result, finding invariant.Finding) *storyView {
	key := storyKey{run, finding.Invariant, finding.Subject, finding.Message, finding.From}
	if p.told[key] != nil {
		return p.told[key]
	}
	view := &storyView{
		Finding: finding, ID: len(p.Stories), Run: -1, Variant: len(p.Variants) - 1,
		Warning: !slices.ContainsFunc(run.Violations, func(f invariant.Finding) bool {
			return f.Invariant == finding.Invariant && f.Subject == finding.Subject && f.From == finding.From
		}),
		Label: labelOf(run), When: timeOf(finding, run), Replay: run.Replay, Standing: standing(finding),
	}
	if finding.Fix != nil {
		view.TrialWords, view.Commands = trialOf(finding.Fix, run), fixCommands(finding.Fix)
	}
	if index, recorded := p.recorded[run]; recorded {
		view.Run = index
		for _, id := range finding.Events {
			if step, kept := p.Timelines[index].Steps[id]; kept {
				view.Steps = append(view.Steps, stepView{step, id, sinceStart(step.At, run)})
			}
		}
	}
	if len(view.Steps) < len(finding.Cause) {
		view.Steps, view.Lines = nil, finding.Cause
	}
	p.told[key], p.Stories = view, append(p.Stories, view)
	return view
}

func timeOf(finding invariant.Finding, run *scenarios.Result) string {
	when := sinceStart(finding.From, run) + " into the update"
	if finding.From <= run.StartSeconds {
		when = "Before the update"
	}
	switch {
	case finding.To <= finding.From:
		return when
	case lastsToTheEnd(finding, run):
		return when + ", and to the end"
	}
	return fmt.Sprintf("%s, for %s", when, lasting(finding.To-finding.From))
}
