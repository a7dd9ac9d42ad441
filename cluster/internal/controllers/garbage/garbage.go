// Package garbage deletes the objects whose owners were deleted, and carries out
// foreground and orphaning deletions.
package garbage

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

type collector struct {
	env       *control.Env
	queue     *control.Queue[sim.Key]
	graveyard *Graveyard
	// dependents says for each dependent of an owner whether it blocks the owner's deletion.
	dependents map[types.UID]map[sim.Key]bool
	// waiting are the objects that are being deleted in the foreground.
	waiting map[types.UID]sim.Key
}

// Start runs the collector for one life.
func (g *Graveyard) Start(env *control.Env) {
	c := &collector{env: env, graveyard: g, dependents: map[types.UID]map[sim.Key]bool{}, waiting: map[types.UID]sim.Key{}}
	c.queue = control.NewQueue(env.Actor, c.sync)
	for _, kind := range env.View.Kinds() {
		for _, object := range env.View.List(kind, "") {
			c.observe(kube.Change{New: object})
		}
	}
	env.View.Watch(schema.GroupKind{}, c.observe)
}

func (c *collector) observe(change kube.Change) {
	var before, after []metav1.OwnerReference
	if change.Old != nil {
		before = change.Old.GetOwnerReferences()
	}
	if change.New != nil {
		after = change.New.GetOwnerReferences()
	}
	object := change.Latest()
	if !control.SameOwners(before, after) {
		c.relink(kube.KeyOf(object), before, after)
	}
	switch {
	case change.New == nil:
		delete(c.waiting, object.GetUID())
		c.wakeDependents(object.GetUID())
	case object.GetDeletionTimestamp() == nil:
	case held(object, metav1.FinalizerOrphanDependents):
		delete(c.waiting, object.GetUID())
		c.queue.Add(kube.KeyOf(object))
	case held(object, metav1.FinalizerDeleteDependents):
		c.waiting[object.GetUID()] = kube.KeyOf(object)
		c.wakeDependents(object.GetUID())
		c.queue.Add(kube.KeyOf(object))
	}
}

func (c *collector) relink(key sim.Key, before, after []metav1.OwnerReference) {
	for _, ref := range before {
		if delete(c.dependents[ref.UID], key); len(c.dependents[ref.UID]) == 0 {
			delete(c.dependents, ref.UID)
		}
		if owner, waits := c.waiting[ref.UID]; waits {
			c.queue.Add(owner)
		}
	}
	for _, ref := range after {
		if c.dependents[ref.UID] == nil {
			c.dependents[ref.UID] = map[sim.Key]bool{}
		}
		c.dependents[ref.UID][key] = ptr.Deref(ref.BlockOwnerDeletion, false)
		if c.fateOf(ref.UID) != alive {
			c.queue.Add(key)
		}
	}
}

func (c *collector) fateOf(owner types.UID) fate {
	buried := c.graveyard.graves[owner]
	if _, waits := c.waiting[owner]; waits && buried == alive {
		return awaiting
	}
	return buried
}

func (c *collector) dependentsOf(owner types.UID) []sim.Key {
	if len(c.dependents[owner]) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(c.dependents[owner]), func(a, b sim.Key) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

func (c *collector) wakeDependents(owner types.UID) {
	for _, key := range c.dependentsOf(owner) {
		c.queue.Add(key)
	}
}

// sync reads from the server, since a deletion cannot be taken back.
func (c *collector) sync(key sim.Key) error {
	object, err := c.env.API.Read(key)
	switch {
	case err != nil:
	case object.GetDeletionTimestamp() == nil:
		err = c.collect(object)
	case held(object, metav1.FinalizerOrphanDependents):
		return c.orphanDependents(object)
	case held(object, metav1.FinalizerDeleteDependents) && !c.blocked(object.GetUID()):
		err = c.release(object, metav1.FinalizerDeleteDependents, "its dependents are gone")
	}
	return control.IgnoreNotFound(err)
}

func (c *collector) blocked(owner types.UID) bool {
	for _, blocks := range c.dependents[owner] { // any order
		if blocks {
			return true
		}
	}
	return false
}

// collect deletes an object that has no owner left, and otherwise drops its
// references to those that are gone.
func (c *collector) collect(object kube.Object) error {
	refs := object.GetOwnerReferences()
	var kept []metav1.OwnerReference
	var spared, awaited bool
	for _, ref := range refs {
		fate := c.fateOf(ref.UID)
		if fate == alive {
			kept = append(kept, ref)
		}
		spared, awaited = spared || fate == alive || fate == orphaning, awaited || fate == awaiting
	}
	if len(kept) == len(refs) {
		return nil
	}
	if spared {
		_, err := control.SetOwners(c.env, object, kept, "has lost an owner")
		return err
	}
	policy := metav1.DeletePropagationBackground
	switch finalizers := object.GetFinalizers(); {
	case awaited && len(c.dependents[object.GetUID()]) > 0:
		policy = metav1.DeletePropagationForeground
		if err := c.breakCycle(object); err != nil {
			return err
		}
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents):
		policy = metav1.DeletePropagationOrphan
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	}
	return c.env.Delete(object, metav1.DeleteOptions{PropagationPolicy: &policy}, "its owner "+refs[0].Kind+" "+refs[0].Name+" was deleted")
}

// breakCycle stops an object from blocking its owners if one of its dependents
// is waiting too: each might be waiting for the other.
func (c *collector) breakCycle(object kube.Object) error {
	cyclic := false
	for _, key := range c.waiting { // any order
		cyclic = cyclic || c.dependents[object.GetUID()][key]
	}
	if !cyclic {
		return nil
	}
	refs := slices.Clone(object.GetOwnerReferences())
	for i := range refs {
		refs[i].BlockOwnerDeletion = nil
	}
	_, err := control.SetOwners(c.env, object, refs, "no longer blocks its owners")
	return err
}

func (c *collector) orphanDependents(owner kube.Object) error {
	for _, key := range c.dependentsOf(owner.GetUID()) {
		dependent, err := c.env.API.Read(key)
		if err == nil {
			if refs := control.WithoutOwner(dependent, owner.GetUID()); len(refs) < len(dependent.GetOwnerReferences()) {
				_, err = control.SetOwners(c.env, dependent, refs, "is orphaned by "+owner.GetName())
			}
		}
		if control.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return control.IgnoreNotFound(c.release(owner, metav1.FinalizerOrphanDependents, "its dependents are orphaned"))
}

func (c *collector) release(object kube.Object, finalizer, note string) error {
	next := object.DeepCopyObject().(kube.Object)
	next.SetFinalizers(slices.DeleteFunc(next.GetFinalizers(), func(name string) bool { return name == finalizer }))
	_, err := control.Send(c.env, kube.Update, next, note)
	return err
}
