// Package scheduler places pods on nodes by the rules, and with the messages, of
// kube-scheduler's default profile.
//
// One attempt filters the nodes, scores those that are left and binds the pod to
// the best. If none is left it may preempt, and parks the pod until something
// changes that could help it. An attempt never walks the pods of the cluster:
// each node sums up its own, and a tally counts those that match a selector.
package scheduler

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

type scheduler struct {
	env *control.Env
	*cache
	queue   queue
	volumes nodekit.VolumeIndex
	drivers nodekit.Drivers
	// next is where in the order of nodes the next search begins.
	next int
	// Buffers that attempts share.
	feasible    []*node
	verdicts    []reason
	totals, raw []int64
}

// Start runs the scheduler.
func Start(env *control.Env) {
	s := &scheduler{env: env, cache: newCache(env.View), volumes: nodekit.VolumeIndex{}}
	s.queue = queue{actor: env.Actor, schedule: s.schedule, onClaim: map[types.NamespacedName]*waitList{}}
	nodekit.Follow(env.View, kube.Nodes, s.nodeChanged)
	nodekit.Follow(env.View, kube.Volumes, s.volumeChanged)
	s.drivers.Follow(env.View, func(string) { s.wakeClaimUsers() })
	nodekit.Follow(env.View, kube.Pods, s.podChanged)
	kube.Claims.Watch(env.View, func(old, claim *corev1.PersistentVolumeClaim) { s.queue.wakeClaim(control.NameOf(cmp.Or(claim, old))) })
	env.View.Watch(kube.StorageClasses.GroupKind, func(kube.Change) { s.wakeClaimUsers() })
	kube.Namespaces.Watch(env.View, func(old, namespace *corev1.Namespace) {
		if old == nil || namespace != nil && !maps.Equal(old.Labels, namespace.Labels) {
			s.queue.wake(&s.queue.parked, func(a *attempt) bool { return a.rejected&byOtherPods != 0 })
		}
	})
}

func (s *scheduler) nodeChanged(old, object *corev1.Node) {
	n := s.node(cmp.Or(object, old).Name)
	relabelled := old == nil || object == nil || !maps.Equal(old.Labels, object.Labels)
	s.setNode(n, object, relabelled)
	switch {
	case relabelled:
		// Domains may have come or gone, which bears on other nodes too.
		s.queue.wake(&s.queue.parked, nil)
	case old.Spec.Unschedulable != object.Spec.Unschedulable || !nodekit.SameTaints(old.Spec.Taints, object.Spec.Taints) ||
		!sameQuantities(old.Status.Allocatable, object.Status.Allocatable):
		s.queue.wake(&s.queue.parked, func(a *attempt) bool { return a.honorsTaints || a.admits(n) })
	}
}

func (s *scheduler) volumeChanged(old, volume *corev1.PersistentVolume) {
	s.volumes.Update(old, volume)
	if claim := nodekit.ReservedFor(cmp.Or(volume, old)); claim.Name != "" {
		s.queue.wakeClaim(claim)
	} else {
		s.wakeClaimUsers()
	}
}

func (s *scheduler) wakeClaimUsers() {
	s.queue.wake(&s.queue.parked, func(a *attempt) bool { return a.storage.any })
}

func (s *scheduler) podChanged(old, object *corev1.Pod) {
	p := s.pods[cmp.Or(object, old).UID]
	if object == nil || kube.PodFinished(object) || object.Spec.NodeName == "" && object.DeletionTimestamp != nil {
		if p != nil {
			s.queue.drop(p)
			s.nominate(p, nil)
			s.move(p, nil)
			delete(s.pods, p.object.UID)
		}
		return
	}
	changed := p == nil || old.Generation != object.Generation || !objects.SameLabels(old.Labels, object.Labels) ||
		(old.DeletionTimestamp == nil) != (object.DeletionTimestamp == nil) ||
		len(old.Spec.Tolerations) != len(object.Spec.Tolerations) || len(old.Spec.SchedulingGates) != len(object.Spec.SchedulingGates)
	if p == nil {
		p = newPod(object, s.env.Kernel().Cause())
		s.pods[object.UID] = p
		if object.Spec.NodeName == "" && object.Status.NominatedNodeName != "" {
			s.nominate(p, s.node(object.Status.NominatedNodeName))
		}
	}
	p.object = object
	switch name := object.Spec.NodeName; {
	case name != "":
		s.queue.drop(p)
		if changed || p.node == nil || p.node.name != name {
			s.move(p, s.node(name))
		}
		s.nominate(p, nil)
	case !changed:
	case p.node != nil:
		s.move(p, p.node)
	case len(object.Spec.SchedulingGates) == 0:
		s.queue.add(p)
	}
}

// move counts a pod on another node, or on none, or afresh on its own, and
// wakes the pods that this may help.
func (s *scheduler) move(p *pod, to *node) {
	from, before := p.node, p.counted
	s.unplace(p)
	if to != nil {
		s.place(p, to)
	}
	noticed := func(a *attempt) bool {
		// The real scheduler does not expect a pod's leaving to help with another's
		// affinity, although the last of a kind lets a new first go anywhere.
		if to == nil && a.rejected&byOtherPods == podAffinity {
			s.queue.addAtFlush(a.pod)
			return false
		}
		return true
	}
	for _, tallies := range [...][]*tally{before, p.counted} {
		for _, changed := range tallies {
			s.queue.wake(&changed.waiters, noticed)
			changed.dropIfEmpty()
		}
	}
	if from == nil || from == to {
		return
	}
	s.queue.wake(&s.queue.crowdedOut, func(a *attempt) bool { return a.admits(from) })
	for _, claim := range p.claims {
		s.queue.wakeClaim(claim)
	}
}

// nominate holds room for a pod on the node where it has preempted.
func (s *scheduler) nominate(p *pod, n *node) {
	from := p.nominated
	if from == n {
		return
	}
	if from != nil {
		from.nominated = without(from.nominated, p)
		s.queue.wake(&s.queue.parked, func(a *attempt) bool { return a.pod != p && a.admits(from) })
	}
	if p.nominated = n; n != nil {
		n.nominated = append(n.nominated, p)
	}
}

func (s *scheduler) schedule(p *pod) {
	a := s.newAttempt(p)
	if chosen := a.choose(); chosen != nil {
		s.bindTo(a, chosen)
		return
	}
	message, plan := a.explain(), (*preemption)(nil)
	if len(s.ordered()) > 0 {
		var why string
		if plan, why = a.planPreemption(); a.obstacle != "" {
			message += " " + noState
		} else if why != "" {
			message += " " + noClaims + ", preemption: " + why
		}
	}
	// Parked first, as the victims can be gone as soon as they are deleted.
	s.queue.park(a)
	// What woke the pod did not help it, and so explains nothing.
	s.env.Kernel().Because(p.arrival)
	if plan != nil {
		s.nominate(p, plan.node)
	}
	reportErr := s.reportFailure(p, message)
	if err := cmp.Or(s.preempt(p, plan), reportErr); err != nil {
		s.queue.add(p)
	}
}

func (s *scheduler) reportFailure(p *pod, message string) error {
	if p.message != message {
		p.message, p.failure = message, s.env.Event(p.object, "FailedScheduling", message)
	}
	s.env.Kernel().Because(p.failure)
	object, err := nodekit.Latest(s.env, kube.Pods, p.object)
	if err != nil || object.Spec.NodeName != "" {
		return control.IgnoreNotFound(err)
	}
	nominated := ""
	if p.nominated != nil {
		nominated = p.nominated.name
	}
	if shown := nodekit.PodCondition(object, corev1.PodScheduled); shown != nil && shown.Message == message && object.Status.NominatedNodeName == nominated {
		return nil
	}
	next := nodekit.WithPodConditions(object, s.env.Now(), corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
	})
	next.Status.NominatedNodeName = nominated
	_, err = control.Send(s.env, kube.UpdateStatus, next, corev1.PodReasonUnschedulable)
	return control.IgnoreNotFound(err)
}
