// Package nodekit is what the scheduler, the kubelet, the node controller and
// the volume controller share: how they read, and the marks on pods and nodes
// through which they talk to each other.
package nodekit

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Follow hands over the objects that exist as if they were new, and then
// watches. An object that replaces one of its name comes as two changes.
func Follow[T kube.Object](view kube.View, kind kube.Typed[T], handle func(old, updated T)) {
	var none T
	for _, object := range kind.List(view, "") {
		handle(none, object)
	}
	view.Watch(kind.GroupKind, func(change kube.Change) {
		old, existed := change.Old.(T)
		updated, exists := change.New.(T)
		if existed && exists && old.GetUID() != updated.GetUID() {
			handle(old, none)
			old = none
		}
		handle(old, updated)
	})
}

// Read returns an object from the server, whatever the view has.
func Read[T kube.Object](env *control.Env, kind kube.Typed[T], namespace, name string) (T, error) {
	object, err := env.API.Read(sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name})
	typed, _ := object.(T)
	return typed, err
}

// Latest reads this very object again. A later one of its name is "not found".
func Latest[T kube.Object](env *control.Env, kind kube.Typed[T], object T) (T, error) {
	latest, err := Read(env, kind, object.GetNamespace(), object.GetName())
	if err == nil && latest.GetUID() != object.GetUID() {
		var none T
		return none, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, object.GetName())
	}
	return latest, err
}
