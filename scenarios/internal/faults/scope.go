package faults

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/sim"
)

// Scope is what has a part in something that is wrong at the end of a run.
type Scope struct {
	// Keys are its subject, and the objects of its causes.
	Keys []sim.Key
	// Actors are those of its causes.
	Actors []string
	// Pods are those that it waits for, and DownNodes the nodes that it needs and that are not ready.
	Pods      []*corev1.Pod
	DownNodes []string
	// Struck is set if a fault has lately failed a request about one of those objects.
	Struck bool
	// OfFields is set if it is about what an object holds, which only a write can change.
	OfFields bool
}

// Active is a fault that is in force.
type Active struct {
	Fault
	Event sim.EventID
}

// Reaches reports whether a fault can be the cause of what is wrong.
func (a Active) Reaches(scope Scope) bool {
	reaches := records[a.Type].reaches
	return reaches != nil && reaches(a.Fault, scope)
}

// stalling is the delay from which a fault looks like one that never ends.
const stalling = duration.Duration(10 * time.Minute)

// stalls reports whether a fault holds things up for good, or for so long that it seems to.
func (f Fault) stalls() bool { return f.Delay == 0 || f.Delay >= stalling }
