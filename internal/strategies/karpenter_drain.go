package strategies

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/internal/karpenter"
)

// stuckAfter is how long Karpenter waits for a pod beyond its grace period.
const stuckAfter = time.Minute

// terminate evicts a node's pods in waves. If it has a deadline, each pod is
// deleted in time to use its own grace period before that.
func (p *poolUpdate) terminate(n *oldNode) {
	defer p.expectUntil(n.deadline)()
	evictor := p.evictor(n, func() bool { return p.nodes.get(n.Name) != nil })
	for evictor.Holds() && p.kernel.Elapsed() < n.deadline {
		pods := p.pods(n, func(pod *corev1.Pod) bool {
			return drain.Finished(pod) || karpenter.Stays(pod) || pod.DeletionTimestamp != nil && p.kernel.Now().Sub(pod.DeletionTimestamp.Time) > stuckAfter
		})
		if len(pods) == 0 {
			return
		}
		wave := waveOf(slices.MinFunc(pods, func(a, b *corev1.Pod) int { return waveOf(a) - waveOf(b) }))
		now := p.kernel.Elapsed()
		next := min(n.deadline, now+slowRetry)
		var evictable, kept []*corev1.Pod
		for _, pod := range pods {
			protected, _ := karpenter.Protected(pod, p.kernel.Now())
			due := n.deadline - graceOf(pod)
			switch {
			case pod.DeletionTimestamp != nil:
				next = min(next, now+retryDelay)
				continue
			case now >= due:
				p.deleteInTime(n, pod, protected)
				due = now + retryDelay
			case protected:
				kept = append(kept, pod)
			case waveOf(pod) == wave:
				evictable = append(evictable, pod)
			}
			next = min(next, due)
		}
		if len(evictable) > 0 {
			// Whatever is left when it is time for another look is listed again.
			_ = evictor.Terminate(evictable, next)
			continue
		}
		over := func() {}
		if len(kept) > 0 {
			over = p.waitsFor(Problem{
				Subject: podKey(kept[0]), Pod: kept[0], Node: n.Name, Event: n.cause, Advice: "Move the pod yourself when it may be stopped.",
				Message: fmt.Sprintf("Karpenter does not evict pod %s from %s, as it has the annotation %s", kept[0].Name, n.Name, karpenter.DoNotDisrupt),
			})
		}
		p.kernel.Sleep(next - now)
		over()
	}
}

// waveOf puts ordinary pods first, then those of DaemonSets, and then the critical ones in the same order.
func waveOf(pod *corev1.Pod) (wave int) {
	if critical(pod) {
		wave = 2
	}
	if karpenter.OwnedBy(pod, "DaemonSet") {
		wave++
	}
	return wave
}

func (p *poolUpdate) deleteInTime(n *oldNode, pod *corev1.Pod, protected bool) {
	message := fmt.Sprintf("Karpenter deleted pod %s from %s, as the NodePool's terminationGracePeriod was running out", pod.Name, n.Name)
	if protected {
		message += ", despite its annotation " + karpenter.DoNotDisrupt
	}
	if !karpenter.OwnedBy(pod, "DaemonSet") {
		p.kernel.Because(p.force(n, pod, message))
	}
	// A pod that is still there is deleted at the next look.
	_ = p.deletePod(pod, max(n.deadline-p.kernel.Elapsed(), time.Second))
}
