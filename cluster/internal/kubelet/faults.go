package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Effect is what a pod fault does.
type Effect int

// The effects, which package cluster documents.
const (
	SlowStart Effect = iota
	NeverReady
	Crashes
	CannotPull
)

// PodFault makes the pods that match misbehave.
type PodFault struct {
	Matches func(*corev1.Pod) bool
	Effect  Effect
	Delay   time.Duration
}

// BootFault delays or prevents the boot of one machine, or of all.
type BootFault struct {
	Node  string
	Extra time.Duration
	Fails bool
}

// InjectPodFault applies a fault until heal is called.
func (k *Kubelet) InjectPodFault(fault PodFault) (heal func()) {
	k.podFaults = append(k.podFaults, &fault)
	if fault.Effect == NeverReady || fault.Effect == Crashes {
		k.eachPodSoon(func(p *pod) {
			if p.stage != running && p.stage != stopping || p.state.phase != corev1.PodRunning || !p.state.ready && p.fault == nil {
				return
			}
			if worst := k.runningFault(p); worst == &fault {
				p.fault = worst
				k.suffer(p)
			}
		})
	}
	return func() {
		k.podFaults = slices.DeleteFunc(k.podFaults, func(other *PodFault) bool { return other == &fault })
		k.eachPodSoon(func(p *pod) {
			if p.fault == &fault && (p.stage == starting || p.stage == running) {
				p.fault = nil
				k.begin(p)
			}
		})
	}
}

// InjectBootFault applies a fault until heal is called.
func (k *Kubelet) InjectBootFault(fault BootFault) (heal func()) {
	k.bootFaults = append(k.bootFaults, &fault)
	return func() {
		k.bootFaults = slices.DeleteFunc(k.bootFaults, func(other *BootFault) bool { return other == &fault })
		k.eachMachineSoon(func(m *machine) {
			if m.overdue {
				m.timer.Stop()
				k.finishBoot(m)
			}
		})
	}
}

func (k *Kubelet) eachMachineSoon(visit func(*machine)) {
	k.env.After(0, func() {
		for _, name := range slices.Sorted(maps.Keys(k.machines)) {
			visit(k.machines[name])
		}
	})
}

// eachPodSoon visits the pods of the machines that are up. Machines take turns,
// so that a fault on every pod of a large cluster does not look like a spin.
func (k *Kubelet) eachPodSoon(visit func(*pod)) {
	const perInstant = 10_000
	pods := 0
	k.eachMachineSoon(func(m *machine) {
		pods += len(m.pods)
		k.env.After(time.Duration(pods/perInstant)*time.Millisecond, func() {
			if m.power == up {
				for _, p := range slices.Clone(m.pods) {
					visit(p)
				}
			}
		})
	})
}

// podFault returns the fault of that effect that a pod has, the slowest if several.
func (k *Kubelet) podFault(p *pod, effect Effect) *PodFault {
	var found *PodFault
	for _, fault := range k.podFaults {
		if fault.Effect == effect && (found == nil || fault.Delay > found.Delay) && (fault.Matches == nil || fault.Matches(p.object)) {
			found = fault
		}
	}
	return found
}

func (k *Kubelet) runningFault(p *pod) *PodFault {
	return cmp.Or(k.podFault(p, Crashes), k.podFault(p, NeverReady))
}

// suffer shows a pod's fault. A real kubelet would try again and again to the
// same end, so this one waits for the fault to heal.
func (k *Kubelet) suffer(p *pod) {
	var container corev1.Container
	if len(p.object.Spec.Containers) > 0 {
		container = p.object.Spec.Containers[0]
	}
	event := "BackOff"
	p.state = state{phase: p.state.phase}
	switch p.fault.Effect {
	case CannotPull:
		p.state.waiting, p.state.message = "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image)
	case Crashes:
		p.state.waiting, p.state.message = "CrashLoopBackOff", "Back-off restarting failed container "+container.Name
		p.restarts++
	default:
		event, p.state.message = "Unhealthy", "Readiness probe failed"
	}
	k.because(k.env.Event(p.object, event, p.state.message), func() { k.reportPod(p) })
}

func (k *Kubelet) bootTrouble(m *machine) (extra time.Duration, fails bool) {
	for _, fault := range k.bootFaults {
		if fault.Node == "" || fault.Node == m.name {
			extra, fails = extra+fault.Extra, fails || fault.Fails
		}
	}
	return extra, fails
}
