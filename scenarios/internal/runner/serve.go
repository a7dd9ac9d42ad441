package runner

import (
	"errors"
	"fmt"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const commandViolation = "command"

// Server is a back end that other programs can reach. Package live has one.
type Server interface {
	cluster.Backend
	// Clock returns the kernel's options with a start and a pace that suit the wall clock.
	Clock(sim.Options) sim.Options
	// Expose is called from a task once the cluster is set up, and returns when it
	// is open. Ended is called later, on the kernel, when the program that
	// used the cluster has finished, with its failure if it had one.
	Expose(kernel *sim.Kernel, c *cluster.Cluster, ended func(failure error)) error
	// Outside reports whether another program now does the work of an actor.
	Outside(actor string) bool
}

// ServeOptions says how to serve a scenario. It takes no Backend and no Controllers.
type ServeOptions struct {
	Options
	Server Server
	// MustFinish holds the program to every update that the steps ask for.
	// Without it, the program only has to finish a release that it has accepted.
	MustFinish bool
}

// serving is the state of a run that an outside program updates.
type serving struct {
	server     Server
	mustFinish bool
	// open is set until that program has ended.
	open    bool
	failure error
	// restartable is set if a fault can kill that program and start it again.
	restartable bool
}

// restarter is a Server that can tie its program's life to an actor's.
type restarter interface{ Live(*sim.Actor) bool }

// Serve is [Run] with an outside program in place of the updater and the node strategy.
func Serve(scenario *format.Scenario, options ServeOptions) (*format.Result, error) {
	if options.Server == nil || len(options.Controllers)+len(options.Guests) > 0 || options.Backend != nil {
		return nil, errors.New("a served run needs a server, and takes no other back end and no controllers or guests")
	}
	options.Backend, options.serving = options.Server, serving{server: options.Server, mustFinish: options.MustFinish}
	return Run(scenario, options.Options)
}

func (r *run) served() bool { return r.serving.server != nil }

// expose opens the cluster to the outside.
func (r *run) expose() error {
	r.serving.open = true
	program := r.processes.Add(process.New(r.kernel, cluster.OutsideActor, role.Updater))
	err := r.serving.server.Expose(r.kernel, r.cluster, func(failure error) {
		r.serving.open, r.serving.failure = false, failure
		r.progress.Renew()
		r.changed.Notify()
	})
	if server, can := r.serving.server.(restarter); can && err == nil {
		program.Boot(func(actor *sim.Actor) { r.serving.restartable = server.Live(actor) })
	}
	return err
}

// outOfReach reports whether a fault would have to strike inside another program.
func (r *run) outOfReach(fault faults.Fault) bool {
	if !r.served() || !faults.Has(fault.Type, faults.OfProcess) || !r.serving.server.Outside(fault.Actor) {
		return false
	}
	return fault.Type != faults.Restart || fault.Actor != cluster.OutsideActor || !r.serving.restartable
}

// owesNothing reports whether an outside program may stop where it likes.
func (r *run) owesNothing() bool {
	return r.userCode().MayStop && !r.updater.Begun()
}

// clockOptions are those of the run's kernel.
func (r *run) clockOptions() sim.Options {
	options := sim.Options{Seed: r.scenario.Seed, Start: r.input.StartDate(), SpinBudget: r.input.SpinBudget(), OnEvent: r.onEvent}
	if r.served() {
		return r.serving.server.Clock(options)
	}
	if len(r.options.Guests) > 0 {
		options.Pace = r.guests.Pace
	}
	return options
}

// recordCommand adds how the outside program ended to the result.
func (r *run) recordCommand() {
	if r.serving.failure != nil {
		end := duration.Seconds(r.kernel.Elapsed())
		r.result.Violations = append(r.result.Violations, invariant.Finding{
			Invariant: commandViolation, Subject: "Command", Message: r.serving.failure.Error(), From: end, To: end,
			Advice: "Its own output says why.",
		})
	}
	if r.owesNothing() && r.result.To != "" {
		r.warn(invariants.BadInput, "Release/"+r.result.To, fmt.Sprintf("the program did not take up the update to %s, and was not held to it", r.result.To))
		r.result.To = ""
	}
	if r.owesNothing() && r.nodes.Outcome() != invariant.Completed {
		r.warn(invariants.BadInput, "Command", "the program did not update every node, and was not held to it")
	}
}

// handOver starts the invariants, and gives the update to whoever replaces our own code.
func (r *run) handOver() {
	if r.monitor != nil {
		return
	}
	if updater := r.updater.Actor(); r.served() || r.inPlaceOf(updater) != updater {
		r.processes.Find(updater).Stop()
		for _, start := range r.successors {
			start()
		}
	}
	if r.served() {
		if err := r.expose(); err != nil {
			r.err = err
			r.kernel.Halt()
		}
	}
	r.startJudging()
}
