package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Matches reports whether labels satisfy a selector. Nil matches nothing.
// Unlike [metav1.LabelSelectorAsSelector] it neither validates nor allocates,
// which matters when it runs for every pod.
func Matches(selector *metav1.LabelSelector, labels map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, want := range selector.MatchLabels { // any order
		if value, ok := labels[key]; !ok || value != want {
			return false
		}
	}
	for _, expression := range selector.MatchExpressions {
		value, holds := labels[expression.Key]
		switch expression.Operator {
		case metav1.LabelSelectorOpIn:
			holds = holds && slices.Contains(expression.Values, value)
		case metav1.LabelSelectorOpNotIn:
			holds = !holds || !slices.Contains(expression.Values, value)
		case metav1.LabelSelectorOpDoesNotExist:
			holds = !holds
		}
		if !holds {
			return false
		}
	}
	return true
}

// SelectorOf returns the pod selector of a Service, budget or workload, else nil.
func SelectorOf(object Object) *metav1.LabelSelector {
	switch object := object.(type) {
	case *corev1.Service:
		if len(object.Spec.Selector) > 0 {
			return &metav1.LabelSelector{MatchLabels: object.Spec.Selector}
		}
	case *policyv1.PodDisruptionBudget:
		return object.Spec.Selector
	case *appsv1.Deployment:
		return object.Spec.Selector
	case *appsv1.ReplicaSet:
		return object.Spec.Selector
	case *appsv1.StatefulSet:
		return object.Spec.Selector
	case *appsv1.DaemonSet:
		return object.Spec.Selector
	case *batchv1.Job:
		return object.Spec.Selector
	}
	return nil
}
