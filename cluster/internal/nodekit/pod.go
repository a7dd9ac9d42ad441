package nodekit

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// PodCondition returns a pod's condition of that type, or nil.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// WithPodConditions returns a shallow copy of a pod with those conditions set.
func WithPodConditions(pod *corev1.Pod, now metav1.Time, conditions ...corev1.PodCondition) *corev1.Pod {
	next := *pod
	next.Status.Conditions = append(make([]corev1.PodCondition, 0, max(len(pod.Status.Conditions), len(conditions))), pod.Status.Conditions...)
	for _, condition := range conditions {
		condition.LastTransitionTime = now
		old := PodCondition(&next, condition.Type)
		if old == nil {
			next.Status.Conditions = append(next.Status.Conditions, condition)
			continue
		}
		if old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		*old = condition
	}
	return &next
}

// Disrupt says on a pod why it is about to go, and deletes it. With force it
// does not wait for a kubelet, and fails the pod in its place.
func Disrupt(env *control.Env, pod *corev1.Pod, reason, message string, force bool) error {
	pod, err := Latest(env, kube.Pods, pod)
	if err != nil || pod.DeletionTimestamp != nil && !force {
		return control.IgnoreNotFound(err)
	}
	if !kube.PodFinished(pod) {
		next := WithPodConditions(pod, env.Now(), corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, Message: message,
		})
		if force {
			next = WithPodConditions(next, env.Now(), corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			next.Status.Phase = corev1.PodFailed
		}
		if _, err := control.Send(env, kube.UpdateStatus, next, message); err != nil {
			return control.IgnoreNotFound(err)
		}
	}
	var options metav1.DeleteOptions
	if force {
		options.GracePeriodSeconds = new(int64)
	}
	return control.IgnoreNotFound(env.Delete(pod, options, message))
}

// Toleration returns the first toleration that covers a taint, or nil.
func Toleration(tolerations []corev1.Toleration, taint *corev1.Taint) *corev1.Toleration {
	for i := range tolerations {
		if tolerations[i].ToleratesTaint(klog.Logger{}, taint, false) {
			return &tolerations[i]
		}
	}
	return nil
}
