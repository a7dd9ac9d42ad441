package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/kubelet"
)

// Containers is what a pod's containers are really doing, which its status may not show yet.
type Containers int

const (
	// ContainersDown have not started, have ended, or are on a machine that is off.
	ContainersDown Containers = iota
	// ContainersRunning run, ready or not.
	ContainersRunning
	// ContainersStopping run, and have been told to stop.
	ContainersStopping
)

// Containers is for whoever runs a real program in a pod.
func (c *Cluster) Containers(pod *corev1.Pod) (state Containers) {
	c.onMachines(func(k *kubelet.Kubelet) {
		if runs, stops := k.Running(pod.UID); runs && stops {
			state = ContainersStopping
		} else if runs {
			state = ContainersRunning
		}
	})
	return state
}

// HoldPod keeps a running pod of a Job from succeeding until [Cluster.FinishPod].
func (c *Cluster) HoldPod(pod *corev1.Pod) {
	c.onMachines(func(k *kubelet.Kubelet) { k.Hold(pod.UID) })
}

// FinishPod makes a running pod succeed, unless its containers are always restarted.
func (c *Cluster) FinishPod(pod *corev1.Pod) (finished bool) {
	c.onMachines(func(k *kubelet.Kubelet) { finished = k.Finish(pod.UID) })
	return finished
}
