package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of condition on a [ClusterVersion] or a [ClusterOperator].
const (
	Available   = "Available"
	Progressing = "Progressing"
	Upgradeable = "Upgradeable"
	// Degraded is for operators only.
	Degraded = "Degraded"
	// Failing and ReleaseAccepted are for the ClusterVersion only.
	Failing         = "Failing"
	ReleaseAccepted = "ReleaseAccepted"
)

// Condition is one aspect of an object's state.
type Condition struct {
	Type   string                 `json:"type"`
	Status metav1.ConditionStatus `json:"status"`
	// LastTransitionTime is when Status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
}

// FindCondition returns the condition of that type. If there is none, the
// result has an empty Status.
func FindCondition(conditions []Condition, conditionType string) Condition {
	for _, condition := range conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{Type: conditionType}
}
