// Package endpoints lists the pods that each Service selects in EndpointSlices.
//
// A Service can have thousands of pods, so a sync looks only at those that
// changed, and writes only the slices that hold them.
package endpoints

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

const managedBy = "endpointslice-controller.k8s.io"

type controller struct {
	env  *control.Env
	loop *control.Loop
	// ledgers has an entry for each Service whose slices are known to be right,
	// but for the pods that the entry lists as changed.
	ledgers map[types.NamespacedName]*ledger
}

type ledger struct {
	service *corev1.Service
	// sliceOf maps the name of a pod to that of the slice which lists it.
	sliceOf map[string]string
	changed []string
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{ledgers: map[types.NamespacedName]*ledger{}}
	c.loop = control.NewLoop(env, kube.Services.GroupKind, c.sync)
	c.env = c.loop.Env
	kube.Pods.Watch(env.View, func(old, updated *corev1.Pod) {
		if old != nil && updated != nil && old.Status.PodIP == updated.Status.PodIP && !control.PodChanged(old, updated) {
			return
		}
		c.podChanged(updated)
		if old != nil && (!listable(updated) || !maps.Equal(old.Labels, updated.Labels)) {
			c.podChanged(old)
		}
	})
	env.View.Watch(kube.EndpointSlices.GroupKind, func(change kube.Change) {
		if _, own := env.OwnWrite(change); !own {
			slice := change.Latest()
			name := types.NamespacedName{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
			delete(c.ledgers, name)
			c.loop.Add(name)
		}
	})
}

func listable(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.PodIP != "" && !kube.PodFinished(pod)
}

func (c *controller) podChanged(pod *corev1.Pod) {
	if !listable(pod) {
		return
	}
	for _, service := range c.env.View.Selecting(kube.Services.GroupKind, pod.Namespace, pod.Labels) {
		name := control.NameOf(service)
		if l := c.ledgers[name]; l != nil {
			l.changed = append(l.changed, pod.Name)
		}
		c.loop.Add(name)
	}
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	l := c.ledgers[name]
	delete(c.ledgers, name)
	service := kube.Services.Get(c.env.View, name.Namespace, name.Name)
	if service == nil || service.DeletionTimestamp != nil || len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	e := &edit{env: c.env, ledger: l, selector: kube.SelectorOf(service)}
	for _, slice := range kube.EndpointSlices.Owned(c.env.View, service.UID) {
		if slice.Labels[discoveryv1.LabelManagedBy] == managedBy && slice.DeletionTimestamp == nil {
			e.drafts = append(e.drafts, &draft{EndpointSlice: *slice})
		}
	}
	if l == nil || l.service != service {
		e.survey(service)
	}
	slices.Sort(e.changed)
	e.apply(slices.Compact(e.changed))
	e.changed = e.changed[:0]
	if err := e.write(); err != nil {
		return err
	}
	c.ledgers[name] = e.ledger
	return nil
}
