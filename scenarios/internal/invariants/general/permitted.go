package general

import (
	"fmt"
	"time"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// A request that is refused so often, over so long, is one that its sender needs.
const (
	neededTries = 3
	neededFor   = 2 * time.Minute
)

// Permitted holds when RBAC does not keep refusing a guest. A program may try
// something that it can do without, so a refusal that ends is only a warning.
func Permitted(c *invariants.Checker, guests []string) {
	c.AtEnd(func() {
		for _, name := range guests {
			c.Checked(name)
		}
		var topics [][2]string
		refusals := map[[2]string][]sim.EventID{}
		for event := range c.Kernel.Trace().All() {
			if topic := [2]string{event.Actor, event.Key.Kind}; event.Verb == verbs.Forbidden {
				topics, refusals[topic] = invariants.With(topics, topic), append(refusals[topic], event.ID)
			}
		}
		for _, topic := range topics {
			ids := refusals[topic]
			first, last := c.Event(ids[0]), c.Event(ids[len(ids)-1])
			c.Report(invariants.Finding{
				Subject: "Component/" + topic[0], Topic: topic[1], Since: &first.At, Causes: []sim.EventID{first.ID, last.ID},
				Warning: len(ids) < neededTries || last.At-first.At < neededFor || topic[1] == "Event",
				Message: fmt.Sprintf("was refused %s: %s", invariants.Counted(len(ids), "time"), last.Note),
				Advice:  "Give its ServiceAccount that permission, no later than in the release that needs it.",
			})
		}
	})
}
