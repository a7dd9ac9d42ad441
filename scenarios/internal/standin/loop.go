// Package standin has what stands in for the operators that upsim does not run.
// All of it acts through the API.
package standin

import (
	"time"

	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/sim"
)

// Loop runs a sync function soon after it is woken, and again after a transient error.
type Loop struct {
	Actor *sim.Actor
	Sync  func() error
	due   *sim.Timer
}

// Wake has the sync function run soon.
func (l *Loop) Wake() { l.WakeAfter(100 * time.Millisecond) }

// WakeAfter has the sync function run after a delay, unless it is due already.
func (l *Loop) WakeAfter(delay time.Duration) {
	if l.due.Pending() {
		return
	}
	l.due = l.Actor.After(delay, func() {
		if admin.Transient(l.Sync()) {
			l.WakeAfter(admin.RetryDelay)
		}
	})
}

// NewActor returns the actor of the stand-in for an operator.
func NewActor(kernel *sim.Kernel, name string) *sim.Actor {
	return kernel.NewActor(role.OperatorPrefix + name).As(role.Operator)
}
