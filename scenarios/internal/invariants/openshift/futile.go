package openshift

import (
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// futileWrites warns of a write that changed nothing. Our orchestrator remembers
// that and sends it once, so quiescent does not see the loop that OpenShift would have.
func futileWrites(c *checker) {
	last := map[sim.Key]sim.EventID{}
	c.OnRequest(func(exchange kube.Exchange) {
		key := exchange.Event.Key
		switch {
		case !c.ByUpdater(exchange.Event) || exchange.Err != nil || slices.Contains(c.Programs, exchange.Event.Actor):
		case len(exchange.Changes) > 0:
			delete(last, key)
		case exchange.Verb == kube.Update && !c.Disturbed(c.Now()-invariants.Staleness, faults.Blinds):
			last[key] = exchange.Event.ID
		}
	})
	c.AtEnd(func() {
		t := c.updates.completed()
		for i := 0; t != nil && i < len(t.tasks); i++ {
			if id := last[t.tasks[i].Key]; id != 0 && c.Event(id).At >= t.accepted.At && t.index[t.tasks[i].Key] == i {
				c.Report(invariants.Finding{
					Warning: true, Subject: t.tasks[i].Key.String(), Topic: "futile", Causes: []sim.EventID{id},
					Message: invariants.Joined(": ", "was written to no effect, which OpenShift's operator would repeat on every pass", c.Event(id).Note),
					Advice:  "Set the field in " + t.tasks[i].File + " to the value that the server gives it.",
				})
			}
		}
	})
}
