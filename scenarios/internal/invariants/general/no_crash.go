package general

import (
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
)

// noCrash holds when no component panics, or spins without time passing.
func noCrash(c *invariants.Checker) {
	c.AtEnd(func() {
		c.Checked("run")
		if c.Outcome != invariant.Crashed && c.Crash == nil {
			return
		}
		f := invariants.Finding{Subject: "Component", Message: "crashed", Advice: "This is a bug in the component. The same seed crashes it at the same step."}
		if c.Crash != nil {
			event := c.Crash.Event
			f.Subject += "/" + event.Actor
			f.Message += ": " + event.Note
			f.Since, f.Causes = &event.At, c.Chain(event.ID)
			// What it last wrote says where it was.
			for id := event.ID - 1; id > 0 && id > event.ID-1000; id-- {
				if earlier := c.Event(id); earlier.Actor == event.Actor && earlier.Code != 0 {
					f.Causes = append(f.Causes, id)
					break
				}
			}
		}
		c.Report(f)
	})
}
