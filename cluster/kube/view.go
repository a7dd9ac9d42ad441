package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// View reads stored objects without copying them. Every list is the caller's
// own, in the order of namespace and name, and comes from an index.
type View interface {
	// Get returns nil if there is no such object.
	Get(kind schema.GroupKind, namespace, name string) Object
	// List returns the objects of a namespace, or of all if that is empty.
	List(kind schema.GroupKind, namespace string) []Object
	// Select returns the objects of a namespace that match. A nil selector
	// matches nothing.
	Select(kind schema.GroupKind, namespace string, selector *metav1.LabelSelector) []Object
	// Selecting returns the Services, disruption budgets or workloads of a
	// namespace whose selector matches the labels of a pod.
	Selecting(kind schema.GroupKind, namespace string, labels map[string]string) []Object
	// Owned returns the objects with an owner reference to that UID.
	Owned(kind schema.GroupKind, owner types.UID) []Object
	// OnNode returns the pods bound to a node, or unbound if the name is empty.
	OnNode(node string) []Object
	// Kinds lists the kinds that have objects, in the order of their first.
	Kinds() []schema.GroupKind
	// Watch calls handle as soon as the view has each later change of the kind,
	// or of any kind if that is the zero value. The handler runs inside the
	// write, with that write as the kernel's cause. It must not write or wait.
	Watch(kind schema.GroupKind, handle func(Change))
}

// Typed reads one built-in kind as its client-go type.
type Typed[T Object] struct {
	schema.GroupKind
}

// Get is [View.Get].
func (t Typed[T]) Get(view View, namespace, name string) T {
	object, _ := view.Get(t.GroupKind, namespace, name).(T)
	return object
}

// List is [View.List].
func (t Typed[T]) List(view View, namespace string) []T {
	return as[T](view.List(t.GroupKind, namespace))
}

// Select is [View.Select].
func (t Typed[T]) Select(view View, namespace string, selector *metav1.LabelSelector) []T {
	return as[T](view.Select(t.GroupKind, namespace, selector))
}

// Selecting is [View.Selecting].
func (t Typed[T]) Selecting(view View, namespace string, labels map[string]string) []T {
	return as[T](view.Selecting(t.GroupKind, namespace, labels))
}

// Owned is [View.Owned].
func (t Typed[T]) Owned(view View, owner types.UID) []T {
	return as[T](view.Owned(t.GroupKind, owner))
}

// Watch is [View.Watch]. Old is nil for a new object, and updated for one that is gone.
func (t Typed[T]) Watch(view View, handle func(old, updated T)) {
	view.Watch(t.GroupKind, func(change Change) {
		old, _ := change.Old.(T)
		updated, _ := change.New.(T)
		handle(old, updated)
	})
}

func as[T Object](objects []Object) []T {
	if len(objects) == 0 {
		return nil
	}
	typed := make([]T, len(objects))
	for i, object := range objects {
		typed[i] = object.(T)
	}
	return typed
}
