package openshift

import (
	"fmt"

	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// ordered holds when no manifest is written before those of earlier run levels are done.
//
// An earlier task was not done if its operator had not reported, its object was
// missing or refused, or it is only applied later. The last needs no knowledge
// of how objects are merged.
func ordered(c *checker) {
	var (
		t *target
		// passed is how many tasks are known to be behind us.
		passed int
		// furthest is the first write of the latest level that has one.
		furthest      int
		furthestWrite sim.Event
	)
	report := func(early int, write sim.Event, late int, state string, evidence sim.EventID) {
		a, b := &t.tasks[early], &t.tasks[late]
		c.Report(invariants.Finding{
			Subject: a.Key.String(), Since: &write.At, Causes: []sim.EventID{t.accepted.Event, write.ID, evidence},
			Message: fmt.Sprintf("was written (%s) while %s, of an earlier run level (%s), %s", a.File, b.Key, b.File, state),
			Advice:  "An update must finish each run level before it starts the next. Only a release that is fully applied may be reconciled in any order.",
		})
	}
	c.updates.onApply = append(c.updates.onApply, func(i int, write sim.Event) {
		if t != c.updates.target {
			t, passed, furthest = c.updates.target, 0, -1
		}
		if t.accepted.Event == 0 || len(list(c.updates.version, "status", "history")) < 2 && c.updates.in.Installed != nil {
			return // not an update
		}
		stage := t.tasks[i].stage
		if stage > 0 {
			c.Checked(t.tasks[i].Key.String())
		}
		if furthest >= 0 && t.tasks[furthest].stage > stage && !c.Disturbed(t.accepted.At-invariants.Staleness, faults.Lags) {
			report(furthest, furthestWrite, i, "was yet to be applied", write.ID)
			furthest = -1
		}
		for passed < len(t.tasks) && t.tasks[passed].stage < stage && t.undone(passed) == "" {
			passed++
		}
		if t.tasks[passed].stage < stage {
			if !c.Disturbed(t.accepted.At-invariants.Staleness, faults.Lags) {
				report(i, write, passed, t.undone(passed), 0)
			}
		} else if furthest < 0 || t.tasks[furthest].stage < stage {
			furthest, furthestWrite = i, write
		}
	})
}
