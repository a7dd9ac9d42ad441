package scenarios

import (
	"github.com/upsim/upsim/scenarios/internal/guests"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/runner"
)

// The annotations of a node through which your own code updates it.
const (
	// UpdateAnnotation is put on each node that needs a reboot to take an update,
	// where the node pools are replaced. It goes when the node is back from one.
	UpdateAnnotation = machines.UpdateAnnotation
	// RebootAnnotation, with any value, reboots a node. It goes when the node is Ready again.
	RebootAnnotation = machines.RebootAnnotation
)

// Controller is a controller-runtime Reconciler of your own, to run in the
// simulated cluster. It must start no goroutine, take its time only from the
// given clock, use no global randomness or state, and not write in the order
// of a map. To check that, [Run] runs a scenario twice if it has controllers.
// Of runs that share a [Cache], it repeats a sample and all that fail.
type Controller = runner.Controller

// Watch makes the changes to one kind of object wake a [Controller].
type Watch = runner.Watch

// Guest is a controller of your own, as you ship it, that runs in virtual time.
// The module sim/guest wraps it.
type Guest = guests.Guest
