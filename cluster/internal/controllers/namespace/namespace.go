// Package namespace empties the namespaces that are being deleted, and then lets them go.
package namespace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

type controller struct{ env *control.Env }

// Start runs the controller for one life. Like the real one, it is woken by its
// cache but lists from the server: what it overlooked would be left for good.
func Start(env *control.Env) {
	queue := control.NewQueue(env.Actor, (&controller{env}).sync)
	terminating := map[string]bool{}
	observe := func(old, updated *corev1.Namespace) {
		if updated == nil {
			delete(terminating, old.Name)
		} else if updated.DeletionTimestamp != nil {
			terminating[updated.Name] = true
			queue.Add(updated.Name)
		}
	}
	for _, namespace := range kube.Namespaces.List(env.View, "") {
		observe(nil, namespace)
	}
	kube.Namespaces.Watch(env.View, observe)
	env.View.Watch(schema.GroupKind{}, func(change kube.Change) {
		if change.New == nil && terminating[change.Old.GetNamespace()] {
			queue.Add(change.Old.GetNamespace())
		}
	})
}

func (c *controller) sync(name string) error {
	object, err := c.env.API.Read(sim.Key{Kind: kube.Namespaces.Kind, Name: name})
	if err != nil {
		return control.IgnoreNotFound(err)
	}
	namespace := *object.(*corev1.Namespace)
	if namespace.DeletionTimestamp == nil || !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return nil
	}
	// Each object that goes brings another sync, until one finds nothing.
	if found, err := c.deleteContents(name); found || err != nil {
		return err
	}
	namespace.Spec.Finalizers = slices.DeleteFunc(slices.Clone(namespace.Spec.Finalizers), func(finalizer corev1.FinalizerName) bool {
		return finalizer == corev1.FinalizerKubernetes
	})
	_, err = control.Send(c.env, kube.Finalize, &namespace, "is empty")
	return control.IgnoreNotFound(err)
}

func (c *controller) deleteContents(namespace string) (found bool, err error) {
	options := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}
	for _, kind := range c.env.Live.Kinds() {
		for _, object := range c.env.Live.List(kind, namespace) {
			found = true
			if object.GetDeletionTimestamp() != nil {
				continue
			}
			if err := c.env.Delete(object, options, "its namespace is being deleted"); control.IgnoreNotFound(err) != nil {
				return true, err
			}
		}
	}
	return found, nil
}
