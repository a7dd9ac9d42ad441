package kubelet

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// begin sets a pod on its way up, or down if it is being deleted.
func (k *Kubelet) begin(p *pod) {
	switch {
	case p.machine.power != up:
	case p.terminating():
		k.terminate(p)
	case p.stage == finished, !k.admits(p):
	case k.obstacle(p) != nil:
		p.stage = starting
		p.after(k, 0, k.prepare)
	default:
		toRun, toReady := k.startTime(p)
		p.stage, p.probing = starting, toReady
		p.after(k, toRun, k.start)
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
	if image := k.missingImage(p); image != "" {
		p.stage, p.state = kept, state{phase: p.state.phase, waiting: "ErrImageNeverPull",
			message: fmt.Sprintf("Container image %q is not present with pull policy of Never", image)}
		k.because(k.env.Event(p.object, "Failed", p.state.message), func() { k.reportPod(p) })
		return
	}
	k.keepImages(p)
	if p.probing == 0 || k.podFault(p, Crashes) != nil {
		k.serve(p)
		return
	}
	p.state = state{phase: corev1.PodRunning, message: "it is still starting"}
	k.because(k.env.Event(p.object, "SlowStart", "needs "+p.probing.Round(time.Second).String()+" to become ready"), func() {
		p.after(k, p.probing, k.serve)
		k.reportPod(p)
	})
}

// serve makes a pod ready, unless a fault stands in the way.
func (k *Kubelet) serve(p *pod) {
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
	delay := k.stopTime(p)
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
