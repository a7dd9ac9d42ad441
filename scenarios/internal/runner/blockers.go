package runner

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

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
