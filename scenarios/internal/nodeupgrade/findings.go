package nodeupgrade

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/internal/strategies"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

// findings is what an upgrade keeps for the invariants.
type findings struct {
	checker *invariants.Checker
	// ofOthers is nil unless there are other pools.
	ofOthers invariants.NodeStrategy
	// failed has the subjects that a tool has given up on.
	failed []string
	// retries counts the failures after which the update is about to be started again.
	retries int
	// retriedAt is the trace's length at the last retry.
	retriedAt sim.EventID
	// removals is how many more pods may be removed by hand, to find further blockers.
	removals int
}

// Check implements [update.NodeStrategy].
func (u *Upgrade) Check(monitor *invariants.Monitor) invariants.NodeStrategy {
	u.checker = monitor.Checker(invariants.UpdateFinishes)
	if u.others != nil {
		u.ofOthers = u.others.Check(monitor)
	}
	monitor.Abandoned = func(node string) bool { return u.engine != nil && u.engine.Abandoned(node) }
	return u
}

// report is called at the moment that a tool gives up or uses force.
func (u *Upgrade) report(problem strategies.Problem) {
	f := u.explain(problem)
	switch {
	case problem.Forced:
		f.Kind, f.Warning = invariants.ForcedDrain, true
	case u.Scenario.Cluster.RetryAfterFaults && u.checker.Troubled(u.retriedAt, update.Aftermath+u.longestDrain()):
		f.Warning, f.Message = true, f.Message+"; not a violation, since a fault had struck: it was started again"
		u.retry(func() { u.AwaitHealing(u.checker.Monitor) })
	default:
		if u.removals > 0 && problem.Pod != nil {
			u.removals--
			u.retry(func() { u.removeByHand(problem) })
		}
		if slices.Contains(u.failed, f.Subject) {
			return
		}
		u.failed, f = append(u.failed, f.Subject), u.checker.Excused(f)
	}
	u.checker.Report(f)
}

// explain adds to a tool's words what the cluster shows of the cause.
func (u *Upgrade) explain(problem strategies.Problem) invariants.Finding {
	mon := u.checker.Monitor
	f := invariants.Finding{Subject: problem.Subject.String(), Node: problem.Node, Message: problem.Detail, Advice: problem.Advice}
	if problem.Pod != nil {
		f.Subject = mon.Workloads.SubjectOf(problem.Pod)
	}
	if problem.Pod != nil && !problem.Forced && !problem.CameBack {
		if cause := advice.ForKeptPod(mon, problem.Pod, problem.Budgeted); cause.Message != "" {
			f.Message, f.Advice, f.Causes, f.Edits = cause.Message, cmp.Or(cause.Advice, f.Advice), cause.Causes, cause.Edits
		}
	}
	if problem.Subject.Kind == kube.Nodes.Kind {
		f.Causes = append(f.Causes, u.Machines.HeldBy()...)
	}
	f.Message, f.Causes = invariants.Joined(": ", problem.Message, f.Message), append(f.Causes, problem.Event)
	return f
}

// Stalls implements [invariants.NodeStrategy].
func (u *Upgrade) Stalls() (found []invariants.Finding) {
	if u.ofOthers != nil {
		found = u.ofOthers.Stalls()
	}
	if u.engine == nil {
		return found
	}
	for _, problem := range u.engine.Waiting() {
		f := u.explain(problem)
		if !slices.ContainsFunc(found, func(other invariants.Finding) bool { return other.Subject == f.Subject }) {
			f.Since = u.checker.SinceLatest([]sim.EventID{problem.Event})
			found = append(found, f)
		}
	}
	return found
}

// HeldBack implements [invariants.NodeStrategy].
func (u *Upgrade) HeldBack() string {
	if u.ofOthers == nil {
		return ""
	}
	return u.ofOthers.HeldBack()
}

// longestDrain is the longest that a tool which fails waits first.
func (u *Upgrade) longestDrain() time.Duration {
	return cmp.Or(time.Duration(u.Scenario.Cluster.DrainTimeout), 30*time.Minute)
}

// retry has the administrator start the update again, after doing something first.
func (u *Upgrade) retry(first func()) {
	u.retries++
	u.Kernel.NewActor("admin").As(role.Admin).Go(func() {
		first()
		u.retries--
		u.retriedAt = u.Kernel.Record(sim.Event{Verb: "UpgradeRetried"})
		u.Progress.Expect(0)
		u.engine.Retry()
	})
}

// MakeRoom implements [update.NodeStrategy]. It removes the pod that a tool gave
// up on, and each that it gives up on after that.
func (u *Upgrade) MakeRoom() bool {
	if u.engine == nil || u.engine.Failed() == nil || u.engine.Failed().Pod == nil {
		return u.others != nil && u.others.MakeRoom()
	}
	problem := *u.engine.Failed()
	u.removals = 2 * len(kube.Nodes.List(u.view, ""))
	u.retry(func() { u.removeByHand(problem) })
	return true
}

func (u *Upgrade) removeByHand(problem strategies.Problem) {
	if !problem.Budgeted {
		// It would come back, or its like would, and tell nothing new.
		u.removals = 0
	}
	// A pod that is already gone needs no removing.
	_, _ = u.Cluster.Write(kube.Request{
		Verb: kube.Delete, Kind: kube.Pods.GroupKind, Namespace: problem.Pod.Namespace, Name: problem.Pod.Name,
		DeleteOptions: metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, Note: "removed by hand, to find further blockers",
	})
}
