package kubelet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

type stage int

const (
	// idle is a pod whose machine is not up.
	idle stage = iota
	// kept is a pod that arrived unwell, for a reason that we cannot know. It
	// stays so until something restarts it.
	kept
	blocked
	starting
	running
	stopping
	// stopped is a pod that only needs deleting.
	stopped
	finished
	gone
)

type pod struct {
	object  *corev1.Pod
	machine *machine
	stage   stage
	// admitted is set once its machine has taken it.
	admitted bool
	// cpu and memory are its requests, which the admission of each new neighbour adds up.
	cpu, memory int64
	requests    corev1.ResourceList

	state state
	timer *sim.Timer
	// fault is the injected fault that it suffers from.
	fault *PodFault
	// blockedOn is the object whose change it waits for.
	blockedOn sim.Key
	stopAt    time.Duration
	address   string
	restarts  int32
	// probing is how long its containers will run before it is ready.
	probing time.Duration
}

// state is what a pod's status should say.
type state struct {
	phase corev1.PodPhase
	ready bool
	// waiting is the reason why its containers do not run.
	waiting string
	// reason is why the kubelet failed it.
	reason  string
	message string
}

func (p *pod) after(k *Kubelet, delay time.Duration, run func(*pod)) {
	p.timer.Stop()
	p.timer = k.env.After(delay, func() { run(p) })
	if delay > longWait && k.onLongWait != nil {
		k.onLongWait(p.object, delay)
	}
}

// terminating is never true of a mirror pod: the API has no say over a static pod.
func (p *pod) terminating() bool {
	return p.object.DeletionTimestamp != nil && !kube.MirrorPod(p.object)
}

// finite reports whether a pod's work comes to an end. Operators also give the
// policy Never to servers that they restart themselves.
func (p *pod) finite() bool {
	if owners := p.object.OwnerReferences; len(owners) > 0 && owners[0].Kind != kube.Jobs.Kind {
		return false
	}
	policy := p.object.Spec.RestartPolicy
	return (policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure) && !kube.MirrorPod(p.object)
}

func (k *Kubelet) podChanged(old, object *corev1.Pod) {
	if object == nil {
		if p := k.pods[old.UID]; p != nil {
			p.timer.Stop()
			p.stage = gone
			p.machine.pods = slices.DeleteFunc(p.machine.pods, func(other *pod) bool { return other == p })
			delete(k.pods, old.UID)
		}
		return
	}
	if object.Spec.NodeName == "" {
		return
	}
	p := k.pods[object.UID]
	if p == nil {
		k.adopt(object, old == nil && k.restoring())
		return
	}
	p.object = object
	switch {
	case p.terminating():
		if old.DeletionTimestamp == nil || !ptr.Equal(old.DeletionGracePeriodSeconds, object.DeletionGracePeriodSeconds) {
			k.begin(p)
		}
	case kube.PodFinished(object):
		p.timer.Stop()
		p.stage, p.state = finished, state{phase: object.Status.Phase}
	case p.machine.power != up || p.stage == finished:
	case !sameImages(old, object):
		p.interrupt()
		k.restart(p)
		k.podReports.Add(p)
	case p.state.ready && !kube.PodReady(object):
		k.podReports.AddAfter(p, statusPeriod)
	}
}

// restoring reports whether the change in hand was made by a restore.
func (k *Kubelet) restoring() bool {
	kernel := k.env.Kernel()
	return kernel.Cause() != 0 && kernel.Trace().Event(kernel.Cause()).Verb == string(kube.Restore)
}

func sameImages(a, b *corev1.Pod) bool {
	for i := range min(len(a.Spec.Containers), len(b.Spec.Containers)) {
		if a.Spec.Containers[i].Image != b.Spec.Containers[i].Image {
			return false
		}
	}
	return true
}

func (k *Kubelet) adopt(object *corev1.Pod, restored bool) {
	p := &pod{object: object, machine: k.machine(object.Spec.NodeName), address: object.Status.PodIP}
	p.state = state{phase: cmp.Or(object.Status.Phase, corev1.PodPending), ready: kube.PodReady(object), waiting: waitingReason(object)}
	requests := p.requested()
	p.cpu, p.memory = amount(corev1.ResourceCPU, requests[corev1.ResourceCPU]), amount(corev1.ResourceMemory, requests[corev1.ResourceMemory])
	k.pods[object.UID] = p
	p.machine.pods = append(p.machine.pods, p)
	k.reserveAddress(p.address)
	if statuses := object.Status.ContainerStatuses; len(statuses) > 0 {
		p.restarts = statuses[0].RestartCount
	}
	switch {
	case kube.PodFinished(object):
		p.stage = finished
	case p.state.ready:
		p.stage = running
	case restored && object.Status.Phase != "":
		p.stage = kept
	}
	p.admitted = p.stage != idle
	if restored && p.state.phase == corev1.PodRunning {
		k.resume(p)
	}
	if p.stage == idle || p.terminating() {
		k.begin(p)
	}
}

// resume takes over a pod that was running when its dump was made.
func (k *Kubelet) resume(p *pod) {
	k.keepImages(p)
	if p.state.ready {
		k.recordStart(p.object)
	}
	// Without a Job to say so, there is no telling that a pod will ever end.
	if len(p.object.OwnerReferences) > 0 && p.finite() && p.machine.power == up {
		p.after(k, k.env.Timings.JobRun.Draw(k.env.Rand()), k.finish)
	}
}
