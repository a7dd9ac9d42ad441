package timeline

import (
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// levels follows how far an update has come. Each new pass goes over the earlier
// run levels again, and the trace does not say when it is back at the one that waits.
type levels struct {
	// started has the lane of each event that started a run level.
	started map[sim.EventID]*Lane
	version string
	reached map[*Lane]bool
	// current is being applied, and waiting is the furthest that has had to wait.
	current, waiting *Lane
}

func (l *levels) start(event sim.Event, lane *Lane) {
	if l.started[event.ID] = lane; !l.reached[lane] {
		l.reached[lane], l.waiting = true, nil
	}
	if l.waiting != nil && lane.Name < l.waiting.Name {
		event.Note = "a new pass checks it again"
		lane.mark(event, Notice, "")
		lane = l.waiting
	}
	l.moveTo(lane, seconds(event.At))
}

func (l *levels) waits(event sim.Event) {
	if lane := l.started[event.Cause]; lane != nil && lane == l.current {
		l.waiting = lane
	}
}

// updateChanged takes the acceptance or the end of an update. An orchestrator
// that restarts accepts the same one again.
func (l *levels) updateChanged(event sim.Event) {
	if event.Verb == verbs.UpdateAccepted && event.Note == l.version && l.current != nil {
		return
	}
	l.version, l.waiting = event.Note, nil
	clear(l.reached)
	l.moveTo(nil, seconds(event.At))
}

func (l *levels) moveTo(lane *Lane, at float64) {
	if l.current != nil && l.current != lane {
		l.current.endAll(at)
	}
	if l.current = lane; lane != nil {
		lane.set(at, "applying", true, "")
	}
}
