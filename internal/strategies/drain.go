package strategies

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// A drain that has lasted this long looks less often than its tool would, so
// that a timeout of days does not fill the trace.
const (
	slowAfter = time.Hour
	slowRetry = 5 * time.Minute
)

// always retries after any error.
func always(delay time.Duration) drain.Retry {
	return func(error, int) time.Duration { return delay }
}

// vacate cordons a node and drains it.
func (p *poolUpdate) vacate(n *oldNode) error {
	if n.drained {
		return nil
	}
	if err := p.setMark(n, cordon, true); err != nil {
		return err
	}
	p.beginDrain(n, p.drainTimeout())
	err := p.evictAll(n)
	if blocked, ok := errors.AsType[*drain.Blocked](err); ok {
		err = p.outOfTime(n, blocked)
	}
	if err != nil {
		n.deadline = 0
		if p.Strategy.uncordonsOnFailure && p.setMark(n, cordon, false) == nil {
			p.record(n, verbs.Uncordoned, "")
		}
		return errStopped
	}
	p.endDrain(n)
	p.pause(p.Strategy.afterDrain)
	return nil
}

func (p *poolUpdate) beginDrain(n *oldNode, timeout time.Duration) {
	if n.deadline == 0 {
		p.record(n, verbs.Cordoned, "")
		n.deadline, n.cause = p.after(timeout), p.record(n, verbs.DrainStarted, "")
	}
}

func (p *poolUpdate) endDrain(n *oldNode) {
	if p.Strategy.awaitsDetach && len(p.pods(n, usesNoClaim)) == 0 {
		over := p.waitsFor(Problem{
			Subject: nodeKey(n.Name), Node: n.Name, Event: n.cause, Message: "the volumes of " + n.Name + " are still attached", Advice: "Check the volumes' driver.",
		})
		p.await(n.Name, n.deadline, func(node *corev1.Node) bool { return !ready(node) || len(node.Status.VolumesAttached) == 0 })
		over()
	}
	n.drained, n.cause = true, p.record(n, verbs.Drained, "")
}

func usesNoClaim(pod *corev1.Pod) bool {
	return drain.Finished(pod) || !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// pods lists those of a node, without the ones to skip.
func (p *poolUpdate) pods(n *oldNode, skip func(*corev1.Pod) bool) []*corev1.Pod {
	return read(p.Engine, func() ([]*corev1.Pod, error) {
		return p.drains.Pods(n.Name, func(pod *corev1.Pod) (bool, error) { return skip(pod), nil })
	})
}

// stays reports whether a drain leaves a pod where it is.
func (p *poolUpdate) stays(pod *corev1.Pod) bool {
	return p.Strategy.stays != nil && p.Strategy.stays(pod) || read(p.Engine, func() (bool, error) { return p.drains.BelongsToNode(pod) })
}

func (p *poolUpdate) evictor(n *oldNode, holds func() bool) *drain.Evictor {
	began := p.kernel.Elapsed()
	return &drain.Evictor{
		Tracker: p.drains, Cause: n.cause, Wake: p.nodes.signal(n.Name),
		Holds: func() bool { return p.failure == nil && holds() },
		Send: func(ctx context.Context, _ kubernetes.Interface, pod *corev1.Pod) error {
			return drain.Evict(ctx, p.writer, pod)
		},
		Retry: func(err error, refusals int) time.Duration {
			if p.kernel.Elapsed()-began > slowAfter {
				return max(p.Strategy.retry(err, refusals), slowRetry)
			}
			return p.Strategy.retry(err, refusals)
		},
	}
}

// evictAll returns a [*drain.Blocked] if a pod is left at the deadline.
func (p *poolUpdate) evictAll(n *oldNode) error {
	s := p.Strategy
	alive := func() bool {
		node := p.nodes.get(n.Name)
		return ready(node) || node != nil && s.waitsForDeadNodes
	}
	defer p.expectUntil(n.deadline)()
	for wait := time.Second; p.failure == nil; wait = min(2*wait, slowRetry) {
		wasAlive := alive()
		pods := p.pods(n, func(pod *corev1.Pod) bool { return p.stays(pod) || !wasAlive && pod.DeletionTimestamp != nil })
		evictor := p.evictor(n, func() bool { return alive() == wasAlive })
		remove := evictor.Remove
		if !wasAlive {
			remove = evictor.Terminate
		}
		err := remove(pods, n.deadline)
		switch {
		case errors.Is(err, drain.ErrInterrupted):
			continue
		case err != nil:
			return err
		case len(pods) == 0 || !s.untilEmpty && !p.DrainUntilEmpty:
			return p.awaitCompletion(n)
		}
		p.kernel.Sleep(wait)
	}
	return errStopped
}

// expectUntil makes a wait with a deadline no hang, until the result is called.
func (p *poolUpdate) expectUntil(deadline time.Duration) (over func()) {
	if deadline == drain.Never {
		return func() {}
	}
	var timer *sim.Timer
	var renew func()
	renew = func() {
		p.Expect(0)
		timer = p.actor.After(slowAfter, renew)
	}
	renew()
	return func() { timer.Stop() }
}

// awaitCompletion waits for the pods that are left to finish by themselves.
func (p *poolUpdate) awaitCompletion(n *oldNode) error {
	if p.Strategy.finishes == nil {
		return nil
	}
	for p.failure == nil {
		pods := p.pods(n, func(pod *corev1.Pod) bool { return drain.Finished(pod) || !p.Strategy.finishes(pod) })
		if len(pods) == 0 {
			return nil
		}
		if p.kernel.Elapsed() >= n.deadline {
			return &drain.Blocked{Pod: pods[0], Others: len(pods) - 1}
		}
		over := p.waitsFor(Problem{
			Subject: podKey(pods[0]), Pod: pods[0], Node: n.Name, Event: n.cause,
			Message: fmt.Sprintf("the drain of %s waits for pod %s to complete, as its label asks", n.Name, pods[0].Name),
			Advice:  "Keep that label for pods that end by themselves.",
		})
		p.kernel.Sleep(p.Strategy.retry(nil, 1))
		over()
	}
	return errStopped
}

// outOfTime does what the tool does about pods that have not left.
func (p *poolUpdate) outOfTime(n *oldNode, blocked *drain.Blocked) error {
	s, timeout := p.Strategy, short(p.drainTimeout())
	switch {
	case s.soak > 0:
		return nil // they have until the soak is over
	case s.atDeadline == deletePods:
		p.deletePods(n, "when its drain had lasted "+timeout)
		return nil
	case s.atDeadline == removeNode:
		for _, pod := range p.pods(n, func(pod *corev1.Pod) bool { return drain.Finished(pod) || p.stays(pod) }) {
			p.force(n, pod, fmt.Sprintf("%s removed %s under pod %s when its drain had lasted %s", s.tool, n.Name, pod.Name, timeout))
		}
		return nil
	}
	problem := Problem{
		Subject: podKey(blocked.Pod), Pod: blocked.Pod, Node: n.Name, Budgeted: blocked.Refusal != nil,
		Message: fmt.Sprintf("the drain of %s failed (%s)", n.Name, s.drainFailure), Detail: blocked.Error(),
	}
	if p.kernel.Elapsed() >= n.deadline {
		problem.Message = fmt.Sprintf("the drain of %s failed after %s (%s)", n.Name, timeout, s.drainFailure)
		problem.Advice = s.patience
	}
	if blocked.Refusal == nil && p.cameBack(n, blocked.Pod) {
		problem.CameBack, problem.Detail = true, "pod "+blocked.Pod.Name+" came to the node after the cordon, as each of its replacements does"
		problem.Advice = "The pod tolerates node.kubernetes.io/unschedulable, or names its node. Tolerate only the taints that it needs."
	}
	p.kernel.Because(p.record(n, verbs.FailedToDrain, blocked.Error()))
	return p.giveUp(problem)
}

func (p *poolUpdate) cameBack(n *oldNode, pod *corev1.Pod) bool {
	return pod.CreationTimestamp.After(p.kernel.Now().Add(p.kernel.Trace().Event(n.cause).At - p.kernel.Elapsed()))
}

// deletePods removes those that are left on a node, whatever their budgets say.
func (p *poolUpdate) deletePods(n *oldNode, when string) {
	s := p.Strategy
	pods := p.pods(n, func(pod *corev1.Pod) bool { return drain.Finished(pod) || p.stays(pod) })
	causes := map[*corev1.Pod]sim.EventID{}
	for _, pod := range pods {
		causes[pod] = p.force(n, pod, fmt.Sprintf("%s deleted pod %s from %s %s", s.tool, pod.Name, n.Name, when))
	}
	evictor := p.evictor(n, func() bool { return true })
	evictor.Send = func(_ context.Context, _ kubernetes.Interface, pod *corev1.Pod) error {
		p.kernel.Because(causes[pod])
		return p.deletePod(pod, s.longestGrace)
	}
	// The node goes whether or not they have stopped by then.
	_ = evictor.Remove(pods, p.kernel.Elapsed()+s.longestGrace+retryDelay)
}

func (p *poolUpdate) deletePod(pod *corev1.Pod, longestGrace time.Duration) error {
	err := p.writer.CoreV1().Pods(pod.Namespace).Delete(p.ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(min(graceOf(pod), longestGrace) / time.Second)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func graceOf(pod *corev1.Pod) time.Duration {
	const year = 365 * 24 * 60 * 60 // more would overflow
	return time.Duration(min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), year)) * time.Second
}
