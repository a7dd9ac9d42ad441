// Package resourcequota keeps each quota's status: its limits, and what is used of them.
package resourcequota

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	quotas "k8s.io/apiserver/pkg/quota/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/quota"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/sim"
)

type controller struct {
	env   *control.Env
	kinds *kinds.Catalog
	queue *control.Queue[types.NamespacedName]
	// ledgers has those of each namespace. It is nil until there is a quota.
	ledgers map[string][]*ledger
}

// ledger is a running total, so that a change to one pod does not cost a look at all.
type ledger struct {
	name    types.NamespacedName
	spec    corev1.ResourceQuotaSpec
	charged map[sim.Key]corev1.ResourceList
	used    corev1.ResourceList
}

// Starter returns what runs the controller for one life.
func Starter(served *kinds.Catalog) func(*control.Env) {
	return func(env *control.Env) {
		c := &controller{env: env, kinds: served}
		c.queue = control.NewQueue(env.Actor, c.sync)
		for _, each := range env.View.List(quota.Kind, "") {
			c.queue.Add(control.NameOf(each))
		}
		env.View.Watch(quota.Kind, func(change kube.Change) { c.queue.Add(control.NameOf(change.Latest())) })
	}
}

func (c *controller) sync(name types.NamespacedName) error {
	stored := c.env.View.Get(quota.Kind, name.Namespace, name.Name)
	if stored == nil {
		c.forget(name)
		return nil
	}
	var current corev1.ResourceQuota
	if err := convert.Into(objects.Content(stored), &current); err != nil {
		return err
	}
	status := corev1.ResourceQuotaStatus{Hard: current.Spec.Hard, Used: corev1.ResourceList{}}
	used := c.ledgerOf(name, &current.Spec).used
	for limited := range status.Hard { // any order
		if c.knows(limited) {
			status.Used[limited] = quotas.Add(corev1.ResourceList{limited: resource.Quantity{Format: resource.DecimalSI}}, used)[limited]
		}
	}
	if quotas.Equals(status.Hard, current.Status.Hard) && quotas.Equals(status.Used, current.Status.Used) {
		return nil
	}
	current.Status = status
	updated, err := convert.To(&current)
	if err != nil {
		return err
	}
	_, err = control.Send(c.env, kube.UpdateStatus, updated, "")
	return control.IgnoreNotFound(err)
}

// knows reports whether any kind that is served uses what is limited under a name.
func (c *controller) knows(name corev1.ResourceName) bool {
	return slices.ContainsFunc(c.kinds.All(), func(kind *kinds.Kind) bool {
		return kind.Is(kinds.Namespaced) && quota.Counted(kind.GroupResource()) && quota.Tracks(kind.GroupResource(), name)
	})
}

func (c *controller) forget(name types.NamespacedName) {
	if ledgers := c.ledgers[name.Namespace]; ledgers != nil {
		c.ledgers[name.Namespace] = slices.DeleteFunc(ledgers, func(l *ledger) bool { return l.name == name })
	}
}

// ledgerOf counts all that a namespace holds, if the quota is new or has changed.
func (c *controller) ledgerOf(name types.NamespacedName, spec *corev1.ResourceQuotaSpec) *ledger {
	for _, l := range c.ledgers[name.Namespace] {
		if l.name == name && fieldpath.Same(&l.spec, spec) {
			return l
		}
	}
	if c.ledgers == nil {
		c.ledgers = map[string][]*ledger{}
		c.env.View.Watch(schema.GroupKind{}, c.observe)
	}
	c.forget(name)
	l := &ledger{name: name, spec: *spec, charged: map[sim.Key]corev1.ResourceList{}}
	c.ledgers[name.Namespace] = append(c.ledgers[name.Namespace], l)
	for _, kind := range c.env.View.Kinds() {
		for _, object := range c.env.View.List(kind, name.Namespace) {
			c.charge(l, kube.KeyOf(object), object)
			c.awaitExpiry(nil, object)
		}
	}
	return l
}

func (c *controller) observe(change kube.Change) {
	if change.Kind == kube.CRDs { // a quota may count its objects
		for _, namespace := range slices.Sorted(maps.Keys(c.ledgers)) {
			for _, l := range c.ledgers[namespace] {
				c.queue.Add(l.name)
			}
		}
	}
	if object := change.Latest(); len(c.ledgers[object.GetNamespace()]) > 0 {
		c.recharge(kube.KeyOf(object), change.New)
		c.awaitExpiry(change.Old, change.New)
	}
}

// awaitExpiry takes another look at a deleted pod when it stops counting.
func (c *controller) awaitExpiry(old, updated kube.Object) {
	pod, isPod := updated.(*corev1.Pod)
	if !isPod || old != nil && old.GetDeletionTimestamp().Equal(pod.DeletionTimestamp) {
		return
	}
	if at, expires := quota.Expiry(pod); expires {
		c.env.After(max(at.Sub(c.env.Kernel().Now()), 0)+time.Second, func() {
			c.recharge(kube.KeyOf(pod), c.env.View.Get(kube.Pods.GroupKind, pod.Namespace, pod.Name))
		})
	}
}

func (c *controller) recharge(key sim.Key, object kube.Object) {
	for _, l := range c.ledgers[key.Namespace] {
		if c.charge(l, key, object) {
			c.queue.Add(l.name)
		}
	}
}

// charge enters what an object uses, which is nil if it is gone, and reports whether that has changed.
func (c *controller) charge(l *ledger, key sim.Key, object kube.Object) bool {
	var usage corev1.ResourceList
	if served := c.kinds.Versions(schema.GroupKind{Group: key.Group, Kind: key.Kind}); object != nil && len(served) > 0 && quota.InScope(&l.spec, object) {
		usage = quotas.Mask(quota.Usage(served[0].GroupResource(), object, c.env.Kernel().Now()), quotas.ResourceNames(l.spec.Hard))
	}
	if quotas.Equals(usage, l.charged[key]) {
		return false
	}
	l.used = quotas.Add(quotas.Subtract(l.used, l.charged[key]), usage)
	if l.charged[key] = usage; len(usage) == 0 {
		delete(l.charged, key)
	}
	return true
}
