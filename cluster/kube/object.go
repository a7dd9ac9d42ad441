package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	var apiVersion, kind string
	switch meta := object.GetObjectKind().(type) {
	case *metav1.TypeMeta:
		apiVersion, kind = meta.APIVersion, meta.Kind
	case *unstructured.Unstructured:
		apiVersion, _ = meta.Object["apiVersion"].(string)
		kind, _ = meta.Object["kind"].(string)
	default:
		return meta.GroupVersionKind().GroupKind()
	}
	return schema.GroupKind{Group: apiVersion[:max(strings.IndexByte(apiVersion, '/'), 0)], Kind: kind}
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
