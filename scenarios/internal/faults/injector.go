package faults

import (
	"slices"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/progress"
	"github.com/upsim/upsim/sim"
)

// The verbs of a fault's events, and the actor and kind that they have.
const (
	Started = "FaultStarted"
	Healed  = "FaultHealed"
	Actor   = "fault"
	Kind    = "Fault"
)

// Event returns the event with which a fault starts.
func Event(t Type, note string) sim.Event {
	return sim.Event{Actor: Actor, Verb: Started, Key: sim.Key{Kind: Kind, Name: string(t)}, Note: note}
}

// Targets is what faults can strike.
type Targets struct {
	Kernel  *sim.Kernel
	Cluster *cluster.Cluster
	// Processes are those that can be restarted, besides the cluster's components.
	Processes *process.Set
	// Operators is nil where the updater has none.
	Operators Operators
	// Removed reports whether the update has taken a node out of the cluster.
	Removed func(node string) bool
	// HoldMachines keeps the new machines of a zone, or of all, from joining.
	HoldMachines func(zone string, refuses bool) (heal func(), err error)
}

// Injector starts faults, and heals them when their time is up.
type Injector struct {
	Targets
	Progress *progress.Meter
	// OnHeal is called after each fault has healed.
	OnHeal func()

	inForce []Active
	timed   int
	// delay is the sum of theirs, since all may strike one thing.
	delay duration.Duration
}

// Healing reports whether a fault is in force that will heal.
func (in *Injector) Healing() bool { return in.timed > 0 }

// InForce returns the faults that have not healed.
func (in *Injector) InForce() []Active { return slices.Clone(in.inForce) }

// Start injects a valid fault.
func (in *Injector) Start(fault Fault) error {
	event := Event(fault.Type, fault.details())
	started := in.Kernel.Record(event)
	defer in.Kernel.Because(in.Kernel.Because(started))

	heal, err := records[fault.Type].inject(in.Targets, fault)
	if err != nil {
		return err
	}
	in.inForce = append(in.inForce, Active{fault, started})
	in.delay += fault.Delay
	if fault.For == 0 && !Has(fault.Type, Momentary) {
		return nil
	}
	in.timed++
	// What was slowed just before the fault healed is still slow.
	in.Progress.Expect(time.Duration(fault.For + in.delay))
	in.Kernel.NewActor(Actor).After(time.Duration(fault.For), func() {
		event.Verb = Healed
		in.Kernel.Because(in.Kernel.Record(event))
		heal()
		in.inForce = slices.DeleteFunc(in.inForce, func(a Active) bool { return a.Event == started })
		in.timed--
		in.delay -= fault.Delay
		in.Progress.Renew()
		in.OnHeal()
	})
	return nil
}
