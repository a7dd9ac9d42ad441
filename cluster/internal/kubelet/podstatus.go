package kubelet

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

func (k *Kubelet) reportPod(p *pod) {
	if k.sendPod(p) != nil {
		k.podReports.Add(p)
	}
}

// sendPod makes the Pod say what its containers are doing.
func (k *Kubelet) sendPod(p *pod) error {
	if p.stage == gone || p.machine.power != up && !p.machine.announced {
		return nil
	}
	object, err := nodekit.Latest(k.env, kube.Pods, p.object)
	if err != nil {
		return control.IgnoreNotFound(err)
	}
	// The last status matters only if a finalizer will keep the pod around.
	if (p.stage != stopped || len(object.Finalizers) > 0) && !kube.PodFinished(object) && !p.state.shownBy(object) {
		if _, err := control.Send(k.env, kube.UpdateStatus, k.withStatus(p, object), p.state.note()); err != nil {
			return err
		}
	}
	if p.stage != stopped {
		return nil
	}
	return control.IgnoreNotFound(k.env.Delete(object, metav1.DeleteOptions{GracePeriodSeconds: new(int64)}, "its containers have stopped"))
}

func (s state) shownBy(object *corev1.Pod) bool {
	return s.phase == cmp.Or(object.Status.Phase, corev1.PodPending) && s.ready == kube.PodReady(object) && s.waiting == waitingReason(object)
}

func (s state) note() string {
	switch {
	case s.ready:
		return "Ready"
	case s.waiting != "" || s.reason != "":
		return cmp.Or(s.waiting, s.reason) + ": " + s.message
	case s.message != "":
		return "not Ready: " + s.message
	}
	return string(s.phase)
}

func waitingReason(object *corev1.Pod) string {
	if statuses := object.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].State.Waiting != nil {
		return statuses[0].State.Waiting.Reason
	}
	return ""
}

func (k *Kubelet) withStatus(p *pod, object *corev1.Pod) *corev1.Pod {
	now := k.env.Now()
	readiness, reason := corev1.ConditionFalse, "ContainersNotReady"
	containers := corev1.ContainerState{}
	switch {
	case p.state.ready:
		readiness, reason = corev1.ConditionTrue, ""
		containers.Running = &corev1.ContainerStateRunning{StartedAt: now}
	case p.state.waiting != "":
		containers.Waiting = &corev1.ContainerStateWaiting{Reason: p.state.waiting, Message: p.state.message}
	case p.state.phase == corev1.PodSucceeded:
		reason = "PodCompleted"
		containers.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}
	case p.state.phase == corev1.PodFailed:
		reason = "PodFailed"
		containers.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, FinishedAt: now}
	default:
		containers.Running = &corev1.ContainerStateRunning{StartedAt: now}
	}
	next := nodekit.WithPodConditions(object, now,
		corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue},
		corev1.PodCondition{Type: corev1.PodReady, Status: readiness, Reason: reason},
		corev1.PodCondition{Type: corev1.ContainersReady, Status: readiness, Reason: reason},
		corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
	)
	// What would open a readiness gate does not run here.
	for _, gate := range object.Spec.ReadinessGates {
		if p.state.ready {
			next = nodekit.WithPodConditions(next, now, corev1.PodCondition{Type: gate.ConditionType, Status: corev1.ConditionTrue})
		}
	}
	status := &next.Status
	if p.state.reason != "" {
		status.Reason, status.Message = p.state.reason, p.state.message
	}
	status.Phase, status.NominatedNodeName = p.state.phase, ""
	if status.StartTime == nil {
		status.StartTime = &now
	}
	status.ContainerStatuses = make([]corev1.ContainerStatus, len(object.Spec.Containers))
	for i := range object.Spec.Containers {
		container := &object.Spec.Containers[i]
		status.ContainerStatuses[i] = corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: p.state.ready, State: containers, RestartCount: p.restarts,
		}
	}
	k.setAddresses(p, status)
	return next
}

func (k *Kubelet) setAddresses(p *pod, status *corev1.PodStatus) {
	m := p.machine
	if status.HostIP == "" {
		if m.address == "" {
			m.address = k.newAddress()
		}
		status.HostIP, status.HostIPs = m.address, []corev1.HostIP{{IP: m.address}}
	}
	if status.PodIP != "" || p.state.phase != corev1.PodRunning {
		return
	}
	if p.object.Spec.HostNetwork {
		p.address = status.HostIP
	} else if p.address == "" {
		p.address = k.newAddress()
	}
	status.PodIP, status.PodIPs = p.address, []corev1.PodIP{{IP: p.address}}
}
