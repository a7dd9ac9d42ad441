package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

func (d *decider) bind(r *backend.Request) ([]kube.Change, error) {
	if err := d.checkNamespace(r, true); err != nil {
		return nil, err
	}
	if err := d.policies.Check(d.review(r, nil)); err != nil {
		return nil, err
	}
	pod, found := r.Before.(*corev1.Pod)
	var problem error
	switch {
	case r.Node == "":
		return nil, bareError("target.name: Required value")
	case !found:
		return nil, notFound(r)
	case pod.DeletionTimestamp != nil:
		problem = errors.New("is being deleted, cannot be assigned to a host")
	case pod.Spec.NodeName != "":
		problem = fmt.Errorf("is already assigned to node %q", pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		problem = errors.New("has non-empty .spec.schedulingGates")
	}
	if problem != nil {
		return nil, apierrors.NewConflict(corev1.Resource("pods/binding"), r.Name, fmt.Errorf("pod %s %w", r.Name, problem))
	}
	bound := *pod
	bound.Spec.NodeName = r.Node
	bound.Status.Conditions = withCondition(pod.Status.Conditions, r.Now, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	return changed(r, &bound), nil
}

// withCondition returns a copy of a pod's conditions that has this one.
func withCondition(conditions []corev1.PodCondition, now metav1.Time, condition corev1.PodCondition) []corev1.PodCondition {
	condition.LastTransitionTime = now
	at := slices.IndexFunc(conditions, func(other corev1.PodCondition) bool { return other.Type == condition.Type })
	if at < 0 {
		return slices.Concat(conditions, []corev1.PodCondition{condition})
	}
	if conditions[at].Status == condition.Status {
		condition.LastTransitionTime = conditions[at].LastTransitionTime
	}
	conditions = slices.Clone(conditions)
	conditions[at] = condition
	return conditions
}

func preparePod(r *backend.Request, pod *corev1.Pod) {
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: objects.QualityOfService(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = withCondition(nil, r.Now, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated,
			Message: "Scheduling is blocked due to non-empty scheduling gates",
		})
	}
	expandLabelKeys(pod)
}

// expandLabelKeys writes the pod's own label values into the selectors that ask for them.
func expandLabelKeys(pod *corev1.Pod) {
	expand := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
		for _, key := range keys {
			if value, set := pod.Labels[key]; set && selector != nil {
				selector = &metav1.LabelSelector{MatchLabels: selector.MatchLabels, MatchExpressions: append(
					slices.Clip(selector.MatchExpressions), metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})}
			}
		}
		return selector
	}
	spec := &pod.Spec
	for i, constraint := range spec.TopologySpreadConstraints {
		if len(constraint.MatchLabelKeys) > 0 {
			spec.TopologySpreadConstraints = slices.Clone(spec.TopologySpreadConstraints)
			spec.TopologySpreadConstraints[i].LabelSelector = expand(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
		}
	}
	if slices.ContainsFunc(objects.AffinityTerms(spec.Affinity), func(term *corev1.PodAffinityTerm) bool {
		return len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0
	}) {
		spec.Affinity = spec.Affinity.DeepCopy()
		for _, term := range objects.AffinityTerms(spec.Affinity) {
			term.LabelSelector = expand(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
			term.LabelSelector = expand(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
	}
}

func completePodStatus(status, old *corev1.PodStatus) {
	status.QOSClass = cmp.Or(status.QOSClass, old.QOSClass)
	status.ObservedGeneration = cmp.Or(status.ObservedGeneration, old.ObservedGeneration)
	if status.PodIP == "" && len(status.PodIPs) > 0 {
		status.PodIP = status.PodIPs[0].IP
	} else if status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
}
