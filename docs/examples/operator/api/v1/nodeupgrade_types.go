// Package v1 has the API of the operator.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of these types.
var GroupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

// AddToScheme registers them.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeUpgrade{}, &NodeUpgradeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// NodeUpgrade reboots the nodes that need it, one at a time.
type NodeUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   NodeUpgradeSpec   `json:"spec"`
	Status NodeUpgradeStatus `json:"status,omitzero"`
}

// NodeUpgradeSpec is what the administrator asks for.
type NodeUpgradeSpec struct {
	// DrainTimeout bounds one attempt to drain a node.
	DrainTimeout metav1.Duration `json:"drainTimeout"`
}

// NodeUpgradeStatus is how far the upgrade is.
type NodeUpgradeStatus struct {
	// Node is the one that is being upgraded.
	Node string `json:"node,omitempty"`
}

// NodeUpgradeList is a list of them.
type NodeUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeUpgrade `json:"items"`
}

// DeepCopyObject implements [runtime.Object].
func (in *NodeUpgrade) DeepCopyObject() runtime.Object {
	out := *in
	in.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (in *NodeUpgradeList) DeepCopyObject() runtime.Object {
	out := &NodeUpgradeList{TypeMeta: in.TypeMeta, ListMeta: *in.DeepCopy()}
	for i := range in.Items {
		out.Items = append(out.Items, *in.Items[i].DeepCopyObject().(*NodeUpgrade))
	}
	return out
}
