package runner

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// mustRepeat reports whether the user's code is to be checked for determinism. Of the runs that
// share a cache, that is the 1st, 2nd, 4th and so on, and each whose seed a user may want to replay.
func (r *run) mustRepeat(result *format.Result) bool {
	programs := slices.Concat(r.controllerNames(), r.guests.Inexact())
	if len(programs) == 0 {
		return false
	}
	number := r.options.Cache.CountRun(programs)
	return bits.OnesCount64(number) == 1 || result.Verdict != format.Passed || result.Outcome != invariant.Completed || len(result.Violations) > 0
}

func (r *run) controllerNames() (names []string) {
	for _, c := range r.controllers {
		names = append(names, c.Name)
	}
	return names
}

// checkRepeats runs the scenario again, unobserved, and compares the traces.
func (r *run) checkRepeats() error {
	again := &run{scenario: r.scenario, options: r.options, input: r.input}
	again.options.OnEvent, again.options.OnRequest, again.options.Invariants = nil, nil, nil
	if err := again.simulate(); err != nil || again.result.TraceDigest == r.result.TraceDigest {
		return err
	}
	if inexact := r.guests.Inexact(); len(inexact) > 0 {
		r.warn(invariants.Guest, "Component/"+inexact[0], "the run went otherwise a second time, so its seed may not bring a finding back: build the guest with `upsim build`")
		return nil
	}
	first, second := r.result.Trace, again.result.Trace
	line := func(trace *sim.Trace, id sim.EventID) string {
		if int(id) > trace.Len() {
			return "nothing"
		}
		event := trace.Event(id)
		event.Note = ""
		return event.String()
	}
	id := sim.EventID(1)
	for int(id) <= min(first.Len(), second.Len()) && line(first, id) == line(second, id) && first.Event(id).At == second.Event(id).At {
		id++
	}
	return fmt.Errorf("the run does not repeat: with seed %d, event %d was\n  %s\nand the second time\n  %s\n%s", r.scenario.Seed, id, line(first, id), line(second, id),
		"Look in "+strings.Join(r.controllerNames(), ", ")+" for a goroutine, the wall clock, global randomness, the order of a map, or state that outlives New.")
}
