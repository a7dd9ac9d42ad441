package daemonset

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// plan is how one node stands and what it needs, whatever the others do.
type plan struct {
	*fleet
	slot    *slot
	tally   tally
	actions []action
	// outdated is set if the node waits for its turn in the update.
	outdated bool
	// wait is how soon time alone changes the plan, or zero.
	wait time.Duration
}

// action deletes a pod, or creates one if remove is nil.
type action struct {
	slot   *slot
	remove *corev1.Pod
	note   string
}

func (f *fleet) plan(s *slot) plan {
	p := plan{fleet: f, slot: s}
	node := kube.Nodes.Get(f.env.View, "", s.node)
	if node == nil {
		// Pods that were bound go with their node.
		for _, pod := range s.pods {
			if pod.Spec.NodeName == "" && s.node != "" {
				p.remove(pod, "its node is gone")
			}
		}
		return p
	}
	fit := f.fit(node)
	p.count(fit)
	if fit == fitsNot {
		for _, pod := range s.pods {
			p.remove(pod, "no longer fits "+s.node)
		}
		return p
	}
	old, updated := p.weed()
	if f.surges {
		p.planSurge(fit, old, updated)
	} else {
		p.planInPlace(fit, old, updated)
	}
	return p
}

func (p *plan) count(fit fit) {
	if fit != fits {
		p.tally.misscheduled = one(len(p.slot.pods) > 0)
		return
	}
	p.tally.desired = 1
	if len(p.slot.pods) == 0 {
		return
	}
	// The oldest pod that is not on its way out stands for the node.
	pod := p.slot.pods[max(0, slices.IndexFunc(p.slot.pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }))]
	p.tally.scheduled, p.tally.updated = 1, one(p.upToDate(pod))
	p.tally.ready, p.tally.available = one(kube.PodServing(pod)), one(p.available(pod))
}

// weed removes finished and surplus pods, and returns those that are left.
func (p *plan) weed() (old, updated *corev1.Pod) {
	for _, pod := range p.slot.pods {
		kept := &old
		if p.upToDate(pod) {
			kept = &updated
		}
		switch left := p.slot.notBefore - p.env.Kernel().Elapsed(); {
		case pod.DeletionTimestamp != nil:
		case pod.Status.Phase == corev1.PodFailed && left > 0:
			p.waitFor(left)
		case kube.PodFinished(pod):
			p.remove(pod, "has finished")
		case *kept != nil || !p.surges && (old != nil || updated != nil):
			p.remove(pod, "is one too many on "+p.slot.node)
		default:
			*kept = pod
		}
	}
	if p.tally.ready > 0 {
		p.slot.backoff = 0
	}
	return old, updated
}

func (p *plan) planInPlace(fit fit, old, updated *corev1.Pod) {
	switch {
	case len(p.slot.pods) == 0:
		p.tally.busy = one(fit == fits)
		p.create(fit)
	case old == nil:
		p.tally.busy = one(updated == nil || !p.available(updated))
	case p.available(old):
		p.outdated = p.rolls
	case p.rolls:
		p.tally.busy = 1
		p.remove(old, "is outdated and unavailable")
	}
}

func (p *plan) planSurge(fit fit, old, updated *corev1.Pod) {
	switch {
	case old == nil:
		failed := func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && kube.PodFinished(pod) }
		if updated == nil && !slices.ContainsFunc(p.slot.pods, failed) {
			p.create(fit)
		}
	case updated != nil && (p.available(updated) || !kube.PodReady(old)):
		p.remove(old, "is replaced by "+updated.Name)
	case updated != nil || p.wait > 0 && p.slot.notBefore > p.env.Kernel().Elapsed():
		p.tally.busy = 1
	case fit != fits:
		p.remove(old, "is outdated")
	case p.available(old):
		p.outdated = true
	default:
		p.create(fit)
	}
}

func (p *plan) upToDate(pod *corev1.Pod) bool { return slices.Contains(p.hashes, hashOf(pod)) }

func (p *plan) available(pod *corev1.Pod) bool {
	available, wait := p.env.Available(pod, p.set.Spec.MinReadySeconds)
	p.waitFor(wait)
	return available
}

func (p *plan) waitFor(wait time.Duration) {
	if wait > 0 && (p.wait == 0 || wait < p.wait) {
		p.wait = wait
	}
}

func (p *plan) create(fit fit) {
	if fit == fits {
		p.actions = append(p.actions, action{slot: p.slot, note: "for " + p.slot.node})
	}
}

func (p *plan) remove(pod *corev1.Pod, note string) {
	if pod.DeletionTimestamp == nil {
		p.actions = append(p.actions, action{p.slot, pod, note})
	}
}

func one(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}
