package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/sim"
)

// Object is a Kubernetes object. It has its client-go type if its kind has a
// [Typed] variable in this package, and is unstructured otherwise. A stored
// object always has its apiVersion and kind set.
type Object interface {
	metav1.Object
	runtime.Object
}

// KeyOf returns the key of an object that has its kind set.
func KeyOf(object Object) sim.Key {
	kind := KindOf(object)
	return sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// KindOf returns the group and kind of an object that has them set.
func KindOf(object Object) schema.GroupKind {
	return object.GetObjectKind().GroupVersionKind().GroupKind()
}

// Change is one object's step from one stored state to the next. Old is nil
// for a new object, and New for one that is gone.
type Change struct {
	Kind     schema.GroupKind
	Old, New Object
	// Event is the trace's record of the request that made the change.
	Event sim.EventID
	// Revision counts the cluster's changes. It is New's resource version.
	Revision int64
}

// Latest returns New, or Old if the object is gone.
func (c Change) Latest() Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}
