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
	state   state
	timer   *sim.Timer
	// fault is the injected fault that it suffers from.
	fault *PodFault
	// blockedOn is the object whose change it waits for.
	blockedOn sim.Key
	stopAt    time.Duration
	address   string
	restarts  int32
}

// state is what a pod's status should say.
type state struct {
	phase corev1.PodPhase
	ready bool
	// waiting is the reason why its containers do not run.
	waiting string
	message string
}

func (p *pod) after(k *Kubelet, delay time.Duration, run func(*pod)) {
	p.timer.Stop()
	p.timer = k.env.After(delay, func() { run(p) })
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
		k.admit(object, old == nil && k.restoring())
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

func (k *Kubelet) admit(object *corev1.Pod, restored bool) {
	p := &pod{object: object, machine: k.machine(object.Spec.NodeName), address: object.Status.PodIP}
	p.state = state{phase: cmp.Or(object.Status.Phase, corev1.PodPending), ready: kube.PodReady(object), waiting: waitingReason(object)}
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
	if p.stage == idle || p.terminating() {
		k.begin(p)
	}
}

// begin sets a pod on its way up, or down if it is being deleted.
func (k *Kubelet) begin(p *pod) {
	switch {
	case p.machine.power != up:
	case p.terminating():
		k.terminate(p)
	case p.stage == finished:
	case k.obstacle(p) != nil:
		p.stage = starting
		p.after(k, 0, k.prepare)
	default:
		p.stage = starting
		p.after(k, k.env.Timings.PodStart.Draw(k.env.Rand()), k.start)
	}
}

func (k *Kubelet) prepare(p *pod) {
	if !k.block(p) {
		k.begin(p)
	}
}

func (k *Kubelet) start(p *pod) {
	if p.fault = k.podFault(p, SlowStart); p.fault != nil {
		k.because(k.env.Event(p.object, "SlowStart", "takes "+p.fault.Delay.String()+" longer to start"), func() {
			p.after(k, p.fault.Delay, k.run)
		})
		return
	}
	k.run(p)
}

func (k *Kubelet) run(p *pod) {
	if p.fault = nil; k.block(p) {
		return
	}
	if p.fault = k.podFault(p, CannotPull); p.fault != nil {
		k.suffer(p)
		return
	}
	p.stage, p.state = running, state{phase: corev1.PodRunning, ready: true}
	if p.finite() {
		p.after(k, k.env.Timings.JobRun.Draw(k.env.Rand()), k.finish)
	}
	if p.fault = k.runningFault(p); p.fault != nil {
		k.suffer(p)
		return
	}
	k.reportPod(p)
}

func (k *Kubelet) finish(p *pod) {
	p.stage, p.state = finished, state{phase: corev1.PodSucceeded}
	if k.podFault(p, Crashes) != nil {
		p.state.phase = corev1.PodFailed
	}
	k.reportPod(p)
}

// interrupt kills a pod's containers.
func (p *pod) interrupt() {
	p.timer.Stop()
	if p.stage == finished {
		return
	}
	p.stage, p.fault = idle, nil
	if p.state.phase == corev1.PodRunning {
		p.state = state{phase: corev1.PodRunning, message: "its containers were stopped"}
	}
}

// restart starts an interrupted pod again, if its policy allows.
func (k *Kubelet) restart(p *pod) {
	if p.state.phase == corev1.PodRunning {
		if p.finite() && p.object.Spec.RestartPolicy == corev1.RestartPolicyNever {
			p.stage, p.state = finished, state{phase: corev1.PodFailed}
		} else {
			p.restarts++
		}
	}
	k.begin(p)
}

func (k *Kubelet) terminate(p *pod) {
	if p.stage == stopped {
		return
	}
	grace := time.Duration(ptr.Deref(p.object.DeletionGracePeriodSeconds, 0)) * time.Second
	span := k.env.Timings.PodStop
	if p.state.phase != corev1.PodRunning || p.stage == idle {
		span.Max = span.Min // there is no container to wait for
	}
	delay := sim.Range{Min: min(span.Min, grace), Max: min(span.Max, grace)}.Draw(k.env.Rand())
	at := k.env.Kernel().Elapsed() + delay
	if p.stage == stopping && p.stopAt <= at {
		return
	}
	p.stage, p.stopAt, p.fault = stopping, at, nil
	p.after(k, delay, k.stop)
}

func (k *Kubelet) stop(p *pod) {
	phase := corev1.PodFailed
	if p.state.phase == corev1.PodSucceeded || p.state.phase == corev1.PodRunning && !p.finite() {
		phase = corev1.PodSucceeded
	}
	p.stage, p.state = stopped, state{phase: phase}
	k.reportPod(p)
}
