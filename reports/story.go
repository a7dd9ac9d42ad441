package reports

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const (
	longestCause = 260
	// mostMilestones is enough for one node's update.
	mostMilestones = 4
)

// storyStep is a line of the timeline around a finding.
type storyStep struct {
	at float64
	// sign is '!' while the finding lasts, and '|' outside it.
	sign byte
	text string
}

func interval(finding invariant.Finding, run *scenarios.Result) string {
	switch {
	case finding.To <= finding.From:
		return "at " + sinceStart(finding.From, run)
	case lastsToTheEnd(finding, run):
		return "from " + sinceStart(finding.From, run) + " to the end"
	}
	return fmt.Sprintf("from %s to %s (%s)", sinceStart(finding.From, run), sinceStart(finding.To, run), lasting(finding.To-finding.From))
}

// lastsToTheEnd allows for a stuck run going on, unjudged, to find further blockers.
func lastsToTheEnd(finding invariant.Finding, run *scenarios.Result) bool {
	return finding.To >= run.VirtualSeconds || run.Outcome == invariant.Stuck && finding.To >= run.OutcomeSeconds
}

// story is a finding's causes, what its node did meanwhile, and its end.
func story(finding invariant.Finding, run *scenarios.Result) []storyStep {
	var steps []storyStep
	for _, cause := range finding.Cause {
		stamp, text, _ := strings.Cut(cause, "s ")
		at, err := strconv.ParseFloat(stamp, 64)
		if err != nil {
			at, text = finding.From, cause
		}
		// What the scheduler adds about preemption is long, and in the message if it matters.
		if before, _, found := strings.Cut(text, ". no new claims to deallocate, preemption: "); found {
			text = before + ")"
		}
		steps = append(steps, storyStep{at: at, text: shortened(text, longestCause)})
	}
	over := finding.To > finding.From && !lastsToTheEnd(finding, run)
	if over {
		steps = append(steps, milestones(finding, run.Trace)...)
	}
	slices.SortStableFunc(steps, func(a, b storyStep) int { return cmp.Compare(a.at, b.at) })
	for i := range steps {
		if steps[i].sign = '|'; steps[i].at >= finding.From && steps[i].at <= finding.To {
			steps[i].sign = '!'
		}
	}
	if over && len(steps) > 0 && steps[len(steps)-1].at <= finding.To {
		steps = append(steps, storyStep{finding.To, '|', "the violation ends"})
	}
	return steps
}

func milestones(finding invariant.Finding, trace *sim.Trace) []storyStep {
	if trace == nil || finding.Node == "" {
		return nil
	}
	from := time.Duration(finding.From * float64(time.Second))
	first := 1 + sort.Search(trace.Len(), func(i int) bool { return trace.Event(sim.EventID(i+1)).At >= from })
	var steps []storyStep
	for id := sim.EventID(first); int(id) <= trace.Len() && len(steps) < mostMilestones; id++ {
		event := trace.Event(id)
		if event.At.Seconds() > finding.To {
			break
		}
		if event.Key == (sim.Key{Kind: "Node", Name: finding.Node}) && !slices.Contains(finding.Events, id) &&
			slices.Contains([]string{verbs.Rebooting, "NodeCrashed", verbs.Booted, verbs.Uncordoned}, event.Verb) {
			steps = append(steps, storyStep{at: event.At.Seconds(), text: fmt.Sprintf("%s: %s %s", event.Actor, event.Verb, event.Key)})
		}
	}
	return steps
}
