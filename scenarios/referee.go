package scenarios

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const (
	stuckAfter = 2 * time.Hour
	// settleTime outlasts a reconcile period and a Deployment's progress deadline.
	settleTime = 15 * time.Minute
	quietTime  = 30 * time.Minute
	// mostRevivals bounds how often an update that had ended may come back to life.
	mostRevivals = 10
	endOfTime    = 200 * longestDuration
)

// referee runs the clock until the update has an outcome and the quiet time is over.
func (r *run) referee() {
	notify := func(kube.Change) { r.changed.Notify() }
	r.view.Watch(api.ClusterVersionKind.GroupKind(), notify)
	r.view.Watch(api.MachineConfigPoolKind.GroupKind(), notify)

	crash := r.perform(r.awaitEnd)
	if r.err != nil || r.cluster.Err() != nil {
		return
	}
	if crash != nil {
		r.result.Outcome, r.result.OutcomeSeconds = invariant.Crashed, seconds(r.kernel.Elapsed())
	}
	r.startJudging()
	r.panel.End(r.result.Outcome, crash)
	r.recordEnd(crash)
	r.recordCommand()
	if r.result.Outcome == invariant.Stuck && !r.served() {
		r.findFurtherBlockers()
	}
	r.result.VirtualSeconds = seconds(r.kernel.Elapsed())
	r.result.Trace = r.kernel.Trace()
	r.result.TraceDigest = r.result.Trace.Digest()
}

// perform runs the kernel until a task of the referee's has returned.
func (r *run) perform(task func()) *sim.Crash {
	r.kernel.NewActor("referee").Go(func() {
		task()
		r.kernel.Halt()
	})
	crash, _ := errors.AsType[*sim.Crash](r.kernel.Run(endOfTime))
	return crash
}

func (r *run) awaitEnd() {
	for range mostRevivals {
		outcome := r.awaitOutcome()
		r.result.Outcome, r.result.OutcomeSeconds = outcome, seconds(r.kernel.Elapsed())
		r.progress.AwaitCalm(settleTime)
		r.startJudging()
		r.panel.Settled(outcome)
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
		case outcome != "" && r.director.finished() && !r.faults.healing():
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

// standing is Completed or Blocked if that is how things stand, and else empty.
func (r *run) standing() invariant.Outcome {
	if r.owesNothing() && r.panel != nil {
		return invariant.Completed
	}
	if r.requested != nil {
		version := r.clusterVersion()
		history := version.Status.History
		accepted := api.FindCondition(version.Status.Conditions, api.ReleaseAccepted)
		switch {
		case len(history) == 0 || history[0].State != api.CompletedUpdate || !r.operators.NodesAsked(history[0].Image):
			return ""
		case history[0].Image != r.requested.Image && accepted.Status == metav1.ConditionFalse &&
			version.Status.ObservedGeneration >= version.Generation && r.pools.Updated():
			return invariant.Blocked
		case history[0].Image != r.requested.Image:
			return ""
		}
	}
	if !r.pools.Updated() {
		return ""
	}
	return invariant.Completed
}

// startJudging starts the invariants, unless they have been.
func (r *run) startJudging() {
	if r.panel != nil {
		return
	}
	r.result.StartSeconds = seconds(r.kernel.Elapsed())
	r.warnOfUnmodelled()
	r.panel = invariants.Start(invariants.Input{
		Kernel: r.kernel, View: r.view, Observe: r.cluster.Observe,
		Installed: r.promisedRelease(), Releases: r.input.releases, Fresh: r.freshInstall,
		Floors: r.scenario.Floors, OverridesWarnOnPatch: r.scenario.Cluster.OverridesWarnOnPatch,
		Unhealed: r.faults.unhealed, Extra: r.ownInvariants(),
	})
}
