package invariants

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// userChecker implements [invariant.Judge].
type userChecker struct{ *Checker }

// Add starts an invariant of the user's.
func (mon *Monitor) Add(own invariant.Invariant) { own.Start(userChecker{mon.Checker(own.Name)}) }

func (c userChecker) View() kube.View { return c.Input.View }

func (c userChecker) Violate(subject, message, advice string) (over func()) {
	if c.ended {
		return func() {}
	}
	found := c.Open(Finding{Subject: subject, Message: message, Advice: advice, Causes: c.Chain(c.watched())})
	done := false
	return func() {
		if !done {
			done = true
			c.Close(found)
		}
	}
}

func (c userChecker) Warn(subject, message string) {
	if !c.ended {
		c.Report(Finding{Warning: true, Subject: subject, Message: message, Causes: c.Chain(c.watched())})
	}
}

// watched is the write that a handler is being told of. A watcher has it as the
// kernel's cause; for an observer of requests it is the newest event.
func (c userChecker) watched() sim.EventID {
	if last := c.Moment().Event; last > 0 && c.Event(last).At == c.Now() {
		return last
	}
	return c.Kernel.Cause()
}
