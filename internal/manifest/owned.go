package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// MadeByController reports whether an object is a pod, ReplicaSet or revision
// that a controller owns, and so is in nobody's manifests.
func MadeByController(kind schema.GroupKind, object metav1.Object) bool {
	switch kind {
	case schema.GroupKind{Kind: "Pod"}, schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}, schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}:
		return metav1.GetControllerOfNoCopy(object) != nil
	}
	return false
}
