package runner

import (
	"errors"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/importer"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/general"
	"github.com/upsim/upsim/scenarios/internal/operators"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const refereeActor = "referee"

const (
	stuckAfter = 2 * time.Hour
	// settleTime outlasts a reconcile period and a Deployment's progress deadline.
	settleTime = 15 * time.Minute
	quietTime  = 30 * time.Minute
	// mostRevivals bounds how often an update that had ended may come back to life.
	mostRevivals = 10
)

// referee runs the clock until the update has an outcome and the quiet time is over.
func (r *run) referee() {
	crash := r.perform(r.awaitEnd)
	if r.err != nil || r.cluster.Err() != nil {
		return
	}
	if crash != nil {
		r.result.Outcome, r.result.OutcomeSeconds = invariant.Crashed, duration.Seconds(r.kernel.Elapsed())
	}
	r.startJudging()
	r.monitor.End(r.result.Outcome, crash)
	r.recordEnd(crash)
	r.recordCommand()
	if r.result.Outcome == invariant.Stuck && !r.served() {
		r.lookBeyondHang()
	}
	r.result.VirtualSeconds = duration.Seconds(r.kernel.Elapsed())
	r.result.Trace = r.kernel.Trace()
	r.result.TraceDigest = r.result.Trace.Digest()
}

// perform runs the kernel until a task of the referee's has returned.
func (r *run) perform(task func()) *sim.Crash {
	r.kernel.NewActor(refereeActor).Go(func() {
		task()
		r.kernel.Halt()
	})
	crash, _ := errors.AsType[*sim.Crash](r.kernel.Run(duration.EndOfTime))
	return crash
}

func (r *run) awaitEnd() {
	for range mostRevivals {
		outcome := r.awaitOutcome()
		r.result.Outcome, r.result.OutcomeSeconds = outcome, duration.Seconds(r.kernel.Elapsed())
		r.progress.AwaitCalm(settleTime)
		r.startJudging()
		r.monitor.Settled(outcome)
		step := r.director.next
		r.kernel.Sleep(quietTime)

		now := r.standing()
		if step == r.director.next && (now == outcome || now == "" && r.progress.Idle() >= stuckAfter) {
			return
		}
	}
	if r.standing() == "" {
		r.result.Outcome = invariant.Stuck
	}
}

func (r *run) awaitOutcome() invariant.Outcome {
	for {
		outcome := r.standing()
		switch {
		case r.serving.open:
			r.changed.Wait(r.kernel, sim.Forever)
		case outcome != "" && r.director.finished() && !r.faults.Healing():
			return outcome
		case outcome == invariant.Stuck && r.director.awaitsUpdate:
			return outcome
		case r.progress.Idle() < stuckAfter:
			r.changed.Wait(r.kernel, stuckAfter-r.progress.Idle())
		case outcome != "":
			return outcome
		default:
			return invariant.Stuck
		}
	}
}

// standing is the outcome if the tools have nothing left to do, and else empty.
func (r *run) standing() invariant.Outcome {
	if r.owesNothing() && r.monitor != nil {
		return invariant.Completed
	}
	release := r.updater.Outcome()
	if release == "" || release == invariant.Stuck {
		return release
	}
	if nodes := r.nodes.Outcome(); nodes != invariant.Completed {
		return nodes
	}
	return release
}

// startJudging starts the invariants, unless they have been.
func (r *run) startJudging() {
	if r.monitor != nil {
		return
	}
	r.result.StartSeconds = duration.Seconds(r.kernel.Elapsed())
	r.gaps.Look()
	if r.input.Snapshot != nil && len(r.options.edits) == 0 {
		importer.CheckModel(r.view, r.input, r.warn)
	}
	r.operators.Start()
	r.monitor = r.newMonitor()
	r.monitor.Updater, r.monitor.NodeStrategy = r.updater.Check(r.monitor), r.nodes.Check(r.monitor)
	r.hangs = general.Start(r.monitor)
	if names := r.guestsWithAccounts(); len(names) > 0 {
		general.Permitted(r.monitor.Checker(invariants.Permitted), names)
	}
	for _, own := range r.ownInvariants() {
		r.monitor.Add(own)
	}
}

func (r *run) newMonitor() *invariants.Monitor {
	programs := []string{cluster.OutsideActor}
	for _, guest := range r.options.Guests {
		programs = append(programs, guest.Name)
	}
	return invariants.Start(invariants.Input{
		Programs: programs,
		Kernel:   r.kernel, View: r.view, Observe: r.cluster.Observe, Floors: r.scenario.Floors, Faults: r.faults.InForce,
		OperatorAdvice: operators.Advice, ServesOneNode: operators.ServesOneNode,
	})
}
