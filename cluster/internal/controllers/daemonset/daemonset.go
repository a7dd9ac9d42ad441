// Package daemonset keeps one pod of each DaemonSet on each node that it fits.
//
// A set can have thousands of nodes, so a sync looks only at those that changed,
// and keeps running totals of the rest.
package daemonset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/controllers/history"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
)

type controller struct {
	env       *control.Env
	loop      *control.Loop
	pods      *control.Dependents[*corev1.Pod]
	revisions *history.Keeper
	// fleets has an entry for each set that needs no full survey.
	fleets map[types.UID]*fleet
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{fleets: map[types.UID]*fleet{}}
	c.loop = control.NewLoop(env, kube.DaemonSets.GroupKind, c.sync)
	c.env = c.loop.Env
	c.pods = control.WatchDependents(c.env, kube.Pods, kube.DaemonSets.GroupKind, control.PodChanged, c.loop.Add)
	c.revisions = history.NewKeeper(c.env, kube.DaemonSets.GroupKind, appsv1.DefaultDaemonSetUniqueLabelKey, seams.Cluster{}, c.loop.Add)
	kube.Pods.Watch(env.View, c.podChanged)
	kube.Nodes.Watch(env.View, c.nodeChanged)
	kube.DaemonSets.Watch(env.View, func(old, updated *appsv1.DaemonSet) {
		if updated == nil {
			c.forget(old.UID)
		}
	})
}

func (c *controller) podChanged(old, updated *corev1.Pod) {
	if len(c.fleets) == 0 {
		return
	}
	if f := c.fleetOf(old); f != nil {
		f.drop(old)
	}
	switch f := c.fleetOf(updated); {
	case f != nil && kube.Matches(f.set.Spec.Selector, updated.Labels):
		f.add(updated)
	case f != nil:
		c.forget(f.set.UID) // A survey releases the pod.
	case updated != nil && metav1.GetControllerOfNoCopy(updated) == nil:
		for _, set := range kube.DaemonSets.Selecting(c.env.View, updated.Namespace, updated.Labels) {
			c.forget(set.UID) // A survey adopts it.
			c.loop.Add(control.NameOf(set))
		}
	}
}

func (c *controller) fleetOf(pod *corev1.Pod) *fleet {
	if pod != nil {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			return c.fleets[owner.UID]
		}
	}
	return nil
}

func (c *controller) forget(set types.UID) {
	if f := c.fleets[set]; f != nil {
		for _, s := range f.slots { // any order
			s.timer.Stop()
		}
		delete(c.fleets, set)
	}
}

func (c *controller) nodeChanged(old, updated *corev1.Node) {
	sameTaint := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	if old != nil && updated != nil && maps.Equal(old.Labels, updated.Labels) && slices.EqualFunc(old.Spec.Taints, updated.Spec.Taints, sameTaint) {
		return
	}
	for _, set := range kube.DaemonSets.List(c.env.View, "") {
		if f := c.fleets[set.UID]; f != nil && (old == nil || updated == nil || f.fit(old) != f.fit(updated)) {
			f.touch(cmp.Or(updated, old).Name)
			c.loop.Add(control.NameOf(set))
		}
	}
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	set := kube.DaemonSets.Get(c.env.View, name.Namespace, name.Name)
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	revisions, err := c.revisions.Resolve(set, set.Status.CollisionCount, func() string { return c.vouchedRevision(set) })
	if err != nil {
		return err
	}
	f, hashes := c.fleets[set.UID], revisions.Hashes()
	if f == nil || f.set.Generation != set.Generation || !slices.Equal(f.hashes, hashes) {
		if f, err = c.survey(set, hashes); err != nil {
			return err
		}
	}
	err = f.step()
	return cmp.Or(c.report(set, f.totals, revisions.Collisions), err,
		revisions.Prune(set.Spec.RevisionHistoryLimit, func(revision *appsv1.ControllerRevision) bool {
			return f.podsAt[revisions.Hash(revision)] > 0
		}))
}

// vouchedRevision names the revision of the newest pod, unless the status says
// that no pod has the template.
func (c *controller) vouchedRevision(set *appsv1.DaemonSet) string {
	status := &set.Status
	if max(status.ObservedGeneration, 1) < set.Generation || status.CurrentNumberScheduled > 0 && status.UpdatedNumberScheduled == 0 {
		return ""
	}
	if hash := history.NewestLabel(kube.Pods.Owned(c.env.View, set.UID), set); hash != "" {
		return history.Name(set, hash)
	}
	return ""
}

// survey starts afresh, with every node to be looked at.
func (c *controller) survey(set *appsv1.DaemonSet, hashes []string) (*fleet, error) {
	c.forget(set.UID)
	pods, err := c.pods.Claim(set, nil)
	if err != nil {
		return nil, err
	}
	f := newFleet(c, set, hashes)
	for _, node := range kube.Nodes.List(c.env.View, "") {
		f.touch(node.Name)
	}
	for _, pod := range pods {
		f.add(pod)
	}
	c.fleets[set.UID] = f
	return f, nil
}

func (c *controller) report(set *appsv1.DaemonSet, t tally, collisions *int32) error {
	old := &set.Status
	if old.ObservedGeneration == set.Generation && ptr.Equal(old.CollisionCount, collisions) &&
		old.DesiredNumberScheduled == t.desired && old.CurrentNumberScheduled == t.scheduled && old.NumberMisscheduled == t.misscheduled &&
		old.NumberReady == t.ready && old.NumberAvailable == t.available && old.UpdatedNumberScheduled == t.updated {
		return nil
	}
	next := *set
	next.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: set.Generation, CollisionCount: collisions, Conditions: old.Conditions,
		DesiredNumberScheduled: t.desired, CurrentNumberScheduled: t.scheduled, NumberMisscheduled: t.misscheduled,
		NumberReady: t.ready, NumberAvailable: t.available, NumberUnavailable: t.desired - t.available, UpdatedNumberScheduled: t.updated,
	}
	_, err := control.Send(c.env, kube.UpdateStatus, &next, fmt.Sprintf("%d of %d pods updated, %d available", t.updated, t.desired, t.available))
	return err
}
