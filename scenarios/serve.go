package scenarios

import (
	"errors"

	"github.com/upsim/upsim/cluster"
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
}

// serving is the state of a run that an outside program updates.
type serving struct {
	server Server
	// open is set until that program has ended.
	open    bool
	failure error
}

// Serve is [Run] with an outside program in place of the orchestrator and the
// node pools. The steps before the first update set the cluster up. The server
// then opens it, and the run ends once the program has and the cluster is at
// rest. The update has to finish only if a step asks for a release.
func Serve(scenario *Scenario, options Options, server Server) (*Result, error) {
	if len(options.Controllers) > 0 || options.Backend != nil {
		return nil, errors.New("a served run takes no controllers, and no back end but its server")
	}
	options.Backend, options.server = server, server
	return Run(scenario, options)
}

func (r *run) served() bool { return r.serving.server != nil }

// expose opens the cluster to the outside.
func (r *run) expose() error {
	r.serving.open = true
	return r.serving.server.Expose(r.kernel, r.cluster, func(failure error) {
		r.serving.open, r.serving.failure = false, failure
		r.progress.Renew()
		r.changed.Notify()
	})
}

// owesNothing reports whether an outside program may stop where it likes.
func (r *run) owesNothing() bool { return r.served() && r.requested == r.installed }

// clockOptions are those of the run's kernel.
func (r *run) clockOptions() sim.Options {
	options := sim.Options{Seed: r.scenario.Seed, Start: r.input.startDate(), SpinBudget: r.input.spinBudget(), OnEvent: r.onEvent}
	if r.served() {
		return r.serving.server.Clock(options)
	}
	return options
}

// recordCommand adds how the outside program ended to the result.
func (r *run) recordCommand() {
	if r.serving.failure != nil {
		end := seconds(r.kernel.Elapsed())
		r.result.Violations = append(r.result.Violations, invariant.Finding{
			Invariant: commandViolation, Subject: "Command", Message: r.serving.failure.Error(), From: end, To: end,
			Advice: "Its own output says why.",
		})
	}
}

// handOver starts the invariants, and gives the update to whoever replaces our own code.
func (r *run) handOver() {
	if r.panel != nil {
		return
	}
	if r.served() || r.inPlaceOf(orchestratorActor) != orchestratorActor {
		r.processes.orchestrator.stop(r.kernel)
		r.startControllers(true)
	}
	if r.served() {
		began := r.kernel.Elapsed()
		if err := r.expose(); err != nil {
			r.abort("", err)
			return
		}
		r.director.origin += r.kernel.Elapsed() - began
	}
	r.startJudging()
}
