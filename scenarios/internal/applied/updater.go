// Package applied is the updater for tools that apply manifests: Helm and kubectl.
// It runs a [Tool] for each step, and turns what happens into findings. It links
// neither of them.
package applied

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Tool is one of those programs. One value serves a whole run.
type Tool interface {
	// Name is that of the program.
	Name() string
	// Apply installs a release, or updates to it, and waits as the program does.
	Apply(*Session, *input.Bundle) error
	// Rollback goes back to the revision before the last.
	Rollback(*Session) error
}

// Tools are the programs that a run may use.
type Tools struct {
	new       func(format.Updater) (Tool, error)
	kustomize input.Kustomize
}

// NewTools joins a function that makes the tool for some settings, and one that builds kustomizations.
func NewTools(tool func(format.Updater) (Tool, error), kustomize input.Kustomize) *Tools {
	return &Tools{tool, kustomize}
}

var errNotLinked = errors.New("the scenario needs Helm, kubectl or kustomize: set Options.Updaters to updaters.All(), from the package scenarios/updaters")

// Kustomizer returns what builds kustomizations. Nil tools give one that says what is missing.
func Kustomizer(tools *Tools) input.Kustomize {
	if tools == nil {
		return func(string) ([]byte, error) { return nil, errNotLinked }
	}
	return tools.kustomize
}

// BadInput is the error of a tool that could not make sense of what it was given.
type BadInput struct{ Err error }

func (b BadInput) Error() string { return b.Err.Error() }

// command is one run of the tool.
type command struct {
	// bundle is nil for a rollback.
	bundle           *input.Bundle
	install, retried bool
	cause            sim.EventID
}

// Updater implements [update.Updater].
type Updater struct {
	*update.Env
	view    kube.View
	tool    Tool
	process *process.Process
	nodes   update.NodeStrategy
	// queue has the commands that have not ended, and session is the first one's.
	queue   []command
	session *Session
	// failure is that of the last command, if it failed.
	failure *failure
	// first, previous and current are the releases that the tool has taken up. They may be nil.
	first, previous, current *release
	updates                  int
	assumptions
	evidence
}

// New returns the updater for the input's settings.
func New(env *update.Env, tools *Tools) (*Updater, error) {
	if tools == nil {
		return nil, errNotLinked
	}
	settings := &env.Input.Updater
	for _, bundle := range env.Input.Bundles {
		for _, warning := range bundle.Warnings {
			env.Warn(invariants.BadInput, "Release/"+path.Base(bundle.Name), warning)
		}
	}
	if settings.Prune && !slices.ContainsFunc(env.Scenario.Steps, func(step format.Step) bool { return step.Install != "" }) {
		return nil, errors.New("pruning deletes what the old release had, so it needs that release: give --from, or an install step")
	}
	tool, err := tools.new(*settings)
	if err != nil {
		return nil, err
	}
	u := &Updater{Env: env, view: env.Cluster.View(), tool: tool, process: env.Processes.Add(process.New(env.Kernel, tool.Name(), role.Updater))}
	u.gatherEvidence()
	return u, nil
}

// Actor implements [update.Tool].
func (u *Updater) Actor() string { return u.tool.Name() }

// SetUp implements [update.Updater].
func (u *Updater) SetUp(nodes update.NodeStrategy) error {
	u.nodes = nodes
	return nil
}

// Take implements [update.Tool].
func (u *Updater) Take(step format.Step) (bool, error) {
	next := command{install: step.Install != "", cause: u.Kernel.Cause()}
	switch name := step.Install + step.Update; {
	case step.Force:
		return true, errors.New("only an update of OpenShift's can be forced")
	case name != "":
		next.bundle = u.Input.Bundles[format.FindRelease(u.Scenario, name)]
	case !step.Rollback:
		return false, nil
	}
	if u.queue = append(u.queue, next); !u.process.Started() {
		u.process.Start(func(actor *sim.Actor) { actor.Go(func() { u.work(actor) }) })
	}
	u.Changed.Notify()
	if next.install {
		for u.Outcome() != invariant.Completed {
			u.Changed.Wait(u.Kernel, sim.Forever)
		}
		u.AwaitSettled()
	}
	return true, nil
}

// work runs the commands in turn. After a restart it runs the interrupted one again.
func (u *Updater) work(actor *sim.Actor) {
	for {
		for len(u.queue) == 0 {
			u.Changed.Wait(u.Kernel, sim.Forever)
		}
		next := &u.queue[0]
		if u.session != nil && u.Scenario.Cluster.RetryAfterFaults {
			next.retried = true
		}
		began := u.Kernel.Record(sim.Event{Verb: "CommandStarted", Cause: next.cause, Note: next.String()})
		u.Kernel.Because(began)
		u.session = newSession(u, actor, *next)
		err := u.session.run()
		if bad, isBad := errors.AsType[BadInput](err); isBad {
			u.Abort(bad.Err)
			return
		}
		if u.failure = nil; err != nil && u.fail(err, began) {
			u.AwaitHealing(u.checker.Monitor)
			u.queue[0].retried = true
			continue
		}
		if err == nil {
			u.succeed(u.queue[0], began)
		}
		u.queue, u.session = u.queue[1:], nil
		u.Changed.Notify()
	}
}

func (c command) String() string {
	switch {
	case c.bundle == nil:
		return "roll back"
	case c.install:
		return "install " + path.Base(c.bundle.Name)
	}
	return "update to " + path.Base(c.bundle.Name)
}

func (u *Updater) succeed(done command, began sim.EventID) {
	u.Kernel.Because(u.Kernel.Record(sim.Event{Verb: "CommandSucceeded", Cause: began, Note: done.String()}))
	if u.updates++; !done.install && u.Scenario.Cluster.Nodes != format.LeaveNodes {
		u.nodes.UpdateAnew(fmt.Sprintf("release-%d", u.updates))
	}
}

// Begun implements [update.Updater].
func (u *Updater) Begun() bool { return u.previous != nil }

// Outcome implements [update.Tool].
func (u *Updater) Outcome() invariant.Outcome {
	switch {
	case len(u.queue) > 0:
		return ""
	case u.failure != nil:
		return invariant.Stuck
	}
	return invariant.Completed
}

// Describe implements [update.Tool].
func (u *Updater) Describe(result *format.Result) {
	result.Updater = string(u.Input.Updater.Via)
	if u.first != nil {
		result.From = u.first.version
	}
	if u.current != u.first {
		result.To = u.current.version
	}
	if u.failure != nil {
		result.Reason = u.failure.summary()
	}
}
