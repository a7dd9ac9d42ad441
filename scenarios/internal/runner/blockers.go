package runner

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/general"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// aftermath is what came after a hang that the run accepts.
type aftermath struct {
	violations []invariant.Finding
	// whole has the workloads that were whole once the hang was out of the way.
	whole map[string]bool
}

// lookBeyondHang finds further blockers. If the hang is accepted, it must hide
// nothing, so the outages of the remaining drains count too.
func (r *run) lookBeyondHang() {
	if !r.acceptsHang(r.monitor.Findings().Violations) {
		r.findFurtherBlockers()
		return
	}
	later := r.newMonitor()
	general.StartOutages(later)
	r.findFurtherBlockers()
	crash := r.perform(func() { r.progress.AwaitCalm(settleTime) })
	later.End(invariant.Completed, nil)
	if (crash != nil || r.nodes.Outcome() != invariant.Completed) && r.acceptsHang(r.monitor.Findings().Violations) {
		r.warn(invariants.NotChecked, "Nodes", "the hang is allowed, but nothing gets past it: the remaining nodes were not rehearsed")
	}
	// What was removed by hand went down for that reason.
	blockers := r.monitor.Findings().Violations
	r.beyond.violations = slices.DeleteFunc(later.Findings().Violations, func(f invariant.Finding) bool {
		return slices.ContainsFunc(blockers, func(known invariant.Finding) bool {
			return known.Subject == f.Subject && (known.Invariant == f.Invariant || known.Invariant == invariants.UpdateFinishes)
		})
	})
	r.beyond.whole = map[string]bool{}
	for _, w := range later.Workloads.All() {
		r.beyond.whole[w.Subject] = w.Whole()
	}
}

// acceptsHang reports whether a run has violations of update-finishes, and accepts them all.
func (r *run) acceptsHang(violations []invariant.Finding) (hangs bool) {
	for _, f := range violations {
		if f.Invariant != invariants.UpdateFinishes {
			continue
		}
		if hangs = slices.ContainsFunc(r.scenario.Allow, func(entry string) bool { return allows(entry, f) }) || r.options.Known != nil && r.options.Known(f, false); !hangs {
			return false
		}
	}
	return hangs
}

// findFurtherBlockers removes what holds up the nodes, as a person would, to
// learn what would hold them up next.
func (r *run) findFurtherBlockers() {
	r.director.actor.Kill()
	mayMakeRoom := r.input.Snapshot != nil
	// A pod that always comes back would otherwise be removed for ever.
	for range 2*r.result.Nodes.Total + mostRevivals {
		blockers := r.hangs.ReportBlockers()
		if len(blockers) == 0 && !mayMakeRoom {
			return
		}
		var outcome invariant.Outcome
		crash := r.perform(func() {
			if len(blockers) > 0 {
				r.removeByHand(blockers)
			} else if mayMakeRoom = false; !r.nodes.MakeRoom() {
				return
			}
			r.progress.Expect(0)
			outcome = r.awaitOutcome()
		})
		if crash != nil || outcome != invariant.Stuck {
			return
		}
	}
}

func (r *run) removeByHand(pods []sim.Key) {
	for _, pod := range pods {
		request := kube.Request{
			Verb: kube.Delete, Kind: kube.Pods.GroupKind, Namespace: pod.Namespace, Name: pod.Name,
			DeleteOptions: metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)},
			Note:          "removed by hand, to find further blockers",
		}
		// A pod that is already gone needs no removing.
		_, _ = r.cluster.Write(request)
		if held := kube.Pods.Get(r.view, pod.Namespace, pod.Name); held != nil && len(held.Finalizers) > 0 {
			freed := held.DeepCopy()
			freed.Finalizers = nil
			// If this is refused, the pod stays a blocker.
			_, _ = r.cluster.Write(kube.Request{Verb: kube.Update, Object: freed, Note: request.Note})
		}
	}
}
