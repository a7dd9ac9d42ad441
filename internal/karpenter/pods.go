package karpenter

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// Disrupted is the taint that Karpenter uses in place of a cordon.
var Disrupted = corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}

// DoNotDisrupt is the annotation that protects a pod or a node.
const DoNotDisrupt = "karpenter.sh/do-not-disrupt"

// Leaving reports whether Karpenter has begun to take a node away.
func Leaving(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return Disrupted.MatchTaint(&taint) })
}

// Active reports whether a pod has neither finished nor been deleted.
func Active(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// OwnedBy reports whether a pod has an owner of that kind.
func OwnedBy(pod *corev1.Pod, kind string) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kind })
}

func static(pod *corev1.Pod) bool {
	return OwnedBy(pod, "Node") || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// Reschedulable reports whether a pod will need room on another node.
func Reschedulable(pod *corev1.Pod) bool {
	return (Active(pod) || pod.DeletionTimestamp != nil && OwnedBy(pod, "StatefulSet")) && !OwnedBy(pod, "DaemonSet") && !static(pod)
}

// Stays reports whether a pod is left on its node to the end.
func Stays(pod *corev1.Pod) bool {
	return static(pod) || corehelpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &Disrupted, false)
}

// Protected reports whether a pod's annotation forbids its eviction. If that is
// a duration, which counts from the pod's start, it also returns the end.
func Protected(pod *corev1.Pod, now time.Time) (protected bool, until time.Time) {
	value := pod.Annotations[DoNotDisrupt]
	duration, err := time.ParseDuration(value)
	switch {
	case err != nil || duration <= 0:
		return value == "true", time.Time{}
	case pod.Status.StartTime == nil:
		return true, time.Time{}
	}
	until = pod.Status.StartTime.Add(duration)
	return now.Before(until), until
}
