// Package update has what the runner knows of the tools that update a cluster:
// an [Updater] applies releases, and a [NodeStrategy] updates nodes.
package update

import (
	"time"

	"github.com/upsim/upsim/scenarios/internal/faults"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/progress"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Env is what a run gives its tools.
type Env struct {
	Kernel   *sim.Kernel
	Cluster  *cluster.Cluster
	Scenario *format.Scenario
	Input    *input.Input
	Admin    admin.Client
	Machines *machines.Machines
	// Progress must be told of waits that change no object, or the run is called stuck.
	Progress *progress.Meter
	// Processes takes those of a tool's processes that a fault may restart.
	Processes *process.Set
	// Changed must be notified whenever a tool's outcome may have changed.
	Changed *sim.Signal
	Warn    invariants.Warn
	// AwaitSettled suspends a step until what it set up has come to rest.
	AwaitSettled func()
	UserCode     UserCode
	// Follow registers a function to be called with each event of the trace.
	Follow func(func(sim.Event))
	// Faults returns those in force.
	Faults func() []faults.Active
	// Abort ends the run because of bad input that showed only now.
	Abort func(error)
}

// Aftermath is how long the effects of a fault can outlast it.
const Aftermath = 30 * time.Minute

// AwaitHealing suspends a task until no fault is in force, and their effects have passed.
func (e *Env) AwaitHealing(monitor *invariants.Monitor) {
	for len(monitor.Faults()) > 0 {
		e.Changed.Wait(e.Kernel, sim.Forever)
	}
	e.Progress.Expect(Aftermath)
	e.Kernel.Sleep(Aftermath)
}

// UserCode says what the user's own controllers and programs do in a run.
type UserCode struct {
	Runs, ReplacesNodeStrategy bool
	// MayStop is set if it only has to finish what it has begun.
	MayStop bool
}

// Tool is what updaters and node strategies have in common. Each is made after a
// dump is imported, and before the scenario's nodes and objects are.
type Tool interface {
	// Actor is the name of its process, in the trace and in faults.
	Actor() string
	// Take does a step if it is one for this tool, from the administrator's task.
	Take(step format.Step) (taken bool, err error)
	// Outcome is empty while it has work to do. It is Completed if it has none, and
	// Blocked or Stuck if it has refused or given up.
	Outcome() invariant.Outcome
	// Describe adds its account to a result whose outcome is set.
	Describe(*format.Result)
}

// Updater applies releases. It takes the steps install and update.
type Updater interface {
	Tool
	// SetUp is called once the cluster has its nodes and objects, before the first step.
	SetUp(NodeStrategy) error
	// Begun reports whether the last update requested has been taken up.
	Begun() bool
	// Check is called just before the first update. It starts the updater's own
	// invariants, converges among them, and returns what the general ones ask of it.
	Check(*invariants.Monitor) invariants.Updater
}

// NodeStrategy updates nodes.
type NodeStrategy interface {
	Tool
	// SetUp is called once the scenario's pools have their nodes.
	SetUp([]format.Pool) error
	// Update begins to bring every node to a configuration of that name.
	Update(target string)
	// UpdateAnew is Update with no release: every node is updated, whatever it has.
	UpdateAnew(target string)
	// ControlPlaneUpdated is what a release may wait for.
	ControlPlaneUpdated() bool
	// MakeRoom does what a person would to get past unavailable nodes, to find
	// further blockers, and reports whether there was anything to do.
	MakeRoom() bool
	// Check is called just before the first update, like that of an [Updater].
	Check(*invariants.Monitor) invariants.NodeStrategy
}
