package kubelet

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Running reports whether a pod's containers really run, and whether they have been told to stop.
func (k *Kubelet) Running(uid types.UID) (runs, stops bool) {
	p := k.pods[uid]
	if p == nil || p.machine.power != up || p.state.phase != corev1.PodRunning || p.state.waiting != "" {
		return false, false
	}
	return p.stage == running || p.stage == stopping, p.stage == stopping
}

// Hold keeps a running pod from finishing by itself.
func (k *Kubelet) Hold(uid types.UID) {
	if p := k.pods[uid]; p != nil && p.stage == running && p.finite() {
		p.timer.Stop()
	}
}

// Finish ends a running pod whose work can end, and reports whether it was one.
func (k *Kubelet) Finish(uid types.UID) bool {
	p := k.pods[uid]
	if p == nil || p.stage != running || !p.finite() {
		return false
	}
	k.env.After(0, func() {
		if p.stage == running {
			k.finish(p)
		}
	})
	return true
}
