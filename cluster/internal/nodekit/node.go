package nodekit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Silent is a condition that stands in for the node's lease. Renewing a lease
// would keep an idle cluster busy, so the kubelet says only when it stops, and
// takes the condition away when it is back.
const Silent corev1.NodeConditionType = "upsim/LeaseNotRenewed"

// NodeCondition returns a node's condition of that type, or nil.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}

// WithNodeCondition returns a shallow copy of a node with that condition set.
func WithNodeCondition(node *corev1.Node, now metav1.Time, condition corev1.NodeCondition) *corev1.Node {
	next := *node
	next.Status.Conditions = slices.Clone(node.Status.Conditions)
	condition.LastHeartbeatTime, condition.LastTransitionTime = now, now
	old := NodeCondition(&next, condition.Type)
	if old == nil {
		next.Status.Conditions = append(next.Status.Conditions, condition)
		return &next
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
	return &next
}

// OutOfService reports whether someone has declared that the machine is off.
func OutOfService(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService })
}

// SameTaints compares taints without their times.
func SameTaints(a, b []corev1.Taint) bool {
	return slices.EqualFunc(a, b, func(a, b corev1.Taint) bool {
		return a.Key == b.Key && a.Value == b.Value && a.Effect == b.Effect
	})
}
