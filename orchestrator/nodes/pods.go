package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (d *nodeDrain) stays(pod *corev1.Pod) (bool, error) {
	if stays, err := d.drains.BelongsToNode(pod); stays || err != nil {
		return stays, err
	}
	if d.DrainUntilEmpty || !pod.CreationTimestamp.After(d.cutoff) {
		return false, nil
	}
	return d.returns(pod, metav1.GetControllerOfNoCopy(pod))
}

// returns reports whether a pod that came after the cordon would come again.
// Otherwise a scheduler with a stale cache put it there, and it has to leave.
func (d *nodeDrain) returns(pod *corev1.Pod, owner *metav1.OwnerReference) (bool, error) {
	if owner == nil || slices.ContainsFunc(pod.Spec.Tolerations, toleratesCordon) {
		return true, nil
	}
	template, err := d.templateOf(pod.Namespace, owner)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return template == nil || template.Spec.NodeName != "", err
}

// templateOf returns nil for a kind that it does not know.
func (d *nodeDrain) templateOf(namespace string, owner *metav1.OwnerReference) (*corev1.PodTemplateSpec, error) {
	switch owner.Kind {
	case "ReplicaSet":
		set, err := d.Kubernetes.AppsV1().ReplicaSets(namespace).Get(d.ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &set.Spec.Template, nil
	case "StatefulSet":
		set, err := d.Kubernetes.AppsV1().StatefulSets(namespace).Get(d.ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &set.Spec.Template, nil
	case "Job":
		job, err := d.Kubernetes.BatchV1().Jobs(namespace).Get(d.ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &job.Spec.Template, nil
	}
	return nil, nil
}

func toleratesCordon(t corev1.Toleration) bool {
	return (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) &&
		(t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule) &&
		(t.Operator == corev1.TolerationOpExists || t.Value == "")
}
