package invariants

import "github.com/upsim/upsim/scenarios/invariant"

// noCrash holds when no component panics, or spins without time passing.
func noCrash(j *judge) {
	j.AtEnd(func() {
		j.Checked("run")
		if j.outcome != invariant.Crashed && j.crash == nil {
			return
		}
		f := finding{subject: "Component", message: "crashed", advice: "This is a bug in the component. The same seed crashes it at the same step."}
		if j.crash != nil {
			event := j.crash.Event
			f.subject += "/" + event.Actor
			f.message += ": " + event.Note
			f.since, f.causes = &event.At, j.chain(event.ID)
			// What it last wrote says where it was.
			for id := event.ID - 1; id > 0 && id > event.ID-1000; id-- {
				if earlier := j.event(id); earlier.Actor == event.Actor && earlier.Code != 0 {
					f.causes = append(f.causes, id)
					break
				}
			}
		}
		j.report(f)
	})
}
