package control

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
)

// Dependents finds the objects of one kind that a workload controls.
type Dependents[T kube.Object] struct {
	env  *Env
	kind kube.Typed[T]
	// orphans counts, by namespace, the objects with no controller. Where there
	// are none, nothing has to be searched for adoption.
	orphans map[string]int
}

// WatchDependents calls wake for the owner of each dependent that changes in a
// way that matters (nil means any), and for the owners that could adopt it.
func WatchDependents[T kube.Object](env *Env, kind kube.Typed[T], owners schema.GroupKind, matters func(old, updated T) bool, wake func(types.NamespacedName)) *Dependents[T] {
	d := &Dependents[T]{env: env, kind: kind, orphans: map[string]int{}}
	for _, object := range env.View.List(kind.GroupKind, "") {
		d.count(object, 1)
	}
	env.View.Watch(kind.GroupKind, func(change kube.Change) {
		d.count(change.Old, -1)
		d.count(change.New, 1)
		if matters != nil && change.Old != nil && change.New != nil && !matters(change.Old.(T), change.New.(T)) {
			return
		}
		for _, object := range [...]kube.Object{change.Old, change.New} {
			if object == nil {
				continue
			}
			if ref := metav1.GetControllerOfNoCopy(object); ref == nil {
				for _, owner := range env.View.Selecting(owners, object.GetNamespace(), object.GetLabels()) {
					wake(NameOf(owner))
				}
			} else if ref.Kind == owners.Kind {
				wake(types.NamespacedName{Namespace: object.GetNamespace(), Name: ref.Name})
			}
		}
	})
	return d
}

func (d *Dependents[T]) count(object kube.Object, step int) {
	if object != nil && metav1.GetControllerOfNoCopy(object) == nil {
		d.orphans[object.GetNamespace()] += step
	}
}

// Claim returns what the owner controls, after it has adopted the orphans that
// match its selector and released what no longer does. member, unless nil,
// narrows the selector.
func (d *Dependents[T]) Claim(owner kube.Object, member func(T) bool) ([]T, error) {
	selector, deleting := kube.SelectorOf(owner), owner.GetDeletionTimestamp() != nil
	belongs := func(object T) bool {
		return kube.Matches(selector, object.GetLabels()) && (member == nil || member(object))
	}
	owned := d.kind.Owned(d.env.View, owner.GetUID())
	claimed := owned[:0]
	for _, object := range owned {
		switch {
		case !metav1.IsControlledBy(object, owner) || object.GetNamespace() != owner.GetNamespace():
		case belongs(object):
			claimed = append(claimed, object)
		case !deleting:
			if _, err := SetOwners(d.env, object, WithoutOwner(object, owner.GetUID()), "no longer matches "+owner.GetName()); err != nil {
				return nil, err
			}
		}
	}
	if deleting || d.orphans[owner.GetNamespace()] == 0 {
		return claimed, nil
	}
	for _, object := range d.kind.Select(d.env.View, owner.GetNamespace(), selector) {
		if metav1.GetControllerOfNoCopy(object) == nil && object.GetDeletionTimestamp() == nil && belongs(object) {
			adopted, err := d.adopt(owner, object)
			if err != nil {
				return nil, err
			}
			claimed = append(claimed, adopted)
		}
	}
	return claimed, nil
}

// adopt asks the server first: an orphan given to an owner that is gone would
// be collected as garbage.
func (d *Dependents[T]) adopt(owner kube.Object, orphan T) (T, error) {
	live, err := d.env.API.Read(kube.KeyOf(owner))
	if err != nil {
		return orphan, err
	}
	if live.GetUID() != owner.GetUID() || live.GetDeletionTimestamp() != nil {
		return orphan, fmt.Errorf("%s was deleted", kube.KeyOf(owner))
	}
	return SetOwners(d.env, orphan, append(WithoutOwner(orphan, owner.GetUID()), ControlledBy(owner)...), "adopted by "+owner.GetName())
}

// ControlledBy returns the owner references of a new dependent.
func ControlledBy(owner kube.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

// WithoutOwner returns a copy of an object's owner references, less one.
func WithoutOwner(object kube.Object, owner types.UID) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), func(ref metav1.OwnerReference) bool { return ref.UID == owner })
}

// SetOwners replaces the owner references of a stored object.
func SetOwners[T kube.Object](env *Env, object T, owners []metav1.OwnerReference, note string) (T, error) {
	next := object.DeepCopyObject().(T)
	if len(owners) == 0 {
		owners = nil
	}
	next.SetOwnerReferences(owners)
	return Send(env, kube.Update, next, note)
}

// SameOwners reports whether two versions of an object have the same owners,
// on the same terms.
func SameOwners(a, b []metav1.OwnerReference) bool {
	set := func(flag *bool) bool { return flag != nil && *flag }
	return slices.EqualFunc(a, b, func(a, b metav1.OwnerReference) bool {
		return a.UID == b.UID && set(a.Controller) == set(b.Controller) && set(a.BlockOwnerDeletion) == set(b.BlockOwnerDeletion)
	})
}
