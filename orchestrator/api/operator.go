package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The resource and kind of a [ClusterOperator].
var (
	ClusterOperators    = configV1.WithResource("clusteroperators")
	ClusterOperatorKind = configV1.WithKind("ClusterOperator")
)

// ClusterOperator is how one operator reports its health and version. In a
// release, its status holds the versions that an update waits for.
type ClusterOperator struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   struct{}              `json:"spec"`
	Status ClusterOperatorStatus `json:"status"`
}

// ClusterOperatorStatus is written by the operator.
type ClusterOperatorStatus struct {
	Conditions     []Condition      `json:"conditions,omitempty"`
	Versions       []OperandVersion `json:"versions,omitempty"`
	RelatedObjects []RelatedObject  `json:"relatedObjects,omitempty"`
}

// OperandVersion is the version of something that an operator runs. The
// operator's own is named "operator".
type OperandVersion struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// RelatedObject points to an object that helps to debug an operator.
type RelatedObject struct {
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}
