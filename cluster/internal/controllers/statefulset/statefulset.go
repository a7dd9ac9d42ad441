// Package statefulset keeps a pod, and its claims, for each ordinal of a
// StatefulSet, and replaces the pods one at a time when the template changes.
package statefulset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/controllers/history"
	"github.com/upsim/upsim/cluster/kube"
)

type controller struct {
	env       *control.Env
	loop      *control.Loop
	pods      *control.Dependents[*corev1.Pod]
	revisions *history.Keeper
}

// pass is one sync of one set.
type pass struct {
	*controller
	set *appsv1.StatefulSet
	// update holds the set's template, and current the one that it rolls from.
	update, current *appsv1.ControllerRevision
	// replicas has a pod, or nil, for each ordinal from start on.
	replicas []*corev1.Pod
	start    int
	// condemned are the pods of other ordinals, highest first.
	condemned []*corev1.Pod
	status    appsv1.StatefulSetStatus
	// acted is set once a pod has been created or deleted.
	acted bool
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	env.Seams = history.WithDefaults(env.Seams)
	c := &controller{}
	c.loop = control.NewLoop(env, kube.StatefulSets.GroupKind, c.sync)
	c.env = c.loop.Env
	c.pods = control.WatchDependents(c.env, kube.Pods, kube.StatefulSets.GroupKind, control.PodChanged, c.loop.Add)
	// As in Kubernetes, nothing waits for the view to show a revision: its name
	// follows from the template, so storing it again does no harm.
	c.revisions = history.NewKeeper(env, kube.StatefulSets.GroupKind, "controller.kubernetes.io/hash", env.Seams, c.loop.Add)
	kube.Claims.Watch(env.View, func(old, updated *corev1.PersistentVolumeClaim) {
		if updated == nil {
			for _, set := range kube.StatefulSets.List(env.View, old.Namespace) {
				if strings.Contains(old.Name, "-"+set.Name+"-") {
					c.loop.Add(control.NameOf(set))
				}
			}
		}
	})
}

func (c *controller) sync(name types.NamespacedName) error {
	set := kube.StatefulSets.Get(c.env.View, name.Namespace, name.Name)
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	c.env.Seams.Resync(func(after time.Duration) { c.loop.AddAfter(name, after) })
	revisions, err := c.revisions.Resolve(set, set.Status.CollisionCount, func() string { return c.vouchedRevision(set) })
	if err != nil {
		return err
	}
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	pods, err := c.pods.Claim(set, func(pod *corev1.Pod) bool { return ordinal(set, pod) >= 0 })
	if err != nil {
		return err
	}
	p := &pass{controller: c, set: set, update: revisions.Update, current: revisions.Update}
	if set.Status.CurrentRevision != p.update.Name {
		current, err := revisions.Named(set.Status.CurrentRevision)
		if err != nil {
			return err
		}
		p.current = cmp.Or(current, p.update)
	}
	p.arrange(pods)
	p.count(pods, revisions.Collisions)
	// After an action the status is left to the sync that the pod's change
	// brings, unless it has news that this later sync would not find.
	if err := p.step(); err != nil || !p.acted || !ptr.Equal(revisions.Collisions, set.Status.CollisionCount) {
		if err := cmp.Or(p.report(), err); err != nil {
			return err
		}
	}
	return revisions.Prune(set.Spec.RevisionHistoryLimit, func(revision *appsv1.ControllerRevision) bool {
		return revision.Name == p.status.CurrentRevision ||
			slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return revisionOf(pod) == revision.Name })
	})
}

// vouchedRevision names the revision that held the template when a controller
// last saw this generation. Without a status, the newest pod tells.
func (c *controller) vouchedRevision(set *appsv1.StatefulSet) string {
	if max(set.Status.ObservedGeneration, 1) < set.Generation {
		return ""
	}
	if set.Status.UpdateRevision != "" {
		return set.Status.UpdateRevision
	}
	return history.NewestLabel(kube.Pods.Owned(c.env.View, set.UID), set)
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// ordinal is negative for a pod whose name is not one of the set's.
func ordinal(set *appsv1.StatefulSet, pod *corev1.Pod) int {
	dash := strings.LastIndexByte(pod.Name, '-')
	if dash < 0 || pod.Name[:dash] != set.Name {
		return -1
	}
	number, err := strconv.Atoi(pod.Name[dash+1:])
	if err != nil {
		return -1
	}
	return number
}

func (p *pass) arrange(pods []*corev1.Pod) {
	if p.set.Spec.Ordinals != nil {
		p.start = int(p.set.Spec.Ordinals.Start)
	}
	p.replicas = make([]*corev1.Pod, max(0, ptr.Deref(p.set.Spec.Replicas, 1)))
	for _, pod := range pods {
		if i := ordinal(p.set, pod) - p.start; i >= 0 && i < len(p.replicas) {
			p.replicas[i] = pod
		} else {
			p.condemned = append(p.condemned, pod)
		}
	}
	slices.SortFunc(p.condemned, func(a, b *corev1.Pod) int { return cmp.Compare(ordinal(p.set, b), ordinal(p.set, a)) })
}

func (p *pass) count(pods []*corev1.Pod, collisions *int32) {
	status := &p.status
	*status = appsv1.StatefulSetStatus{
		ObservedGeneration: p.set.Generation, Replicas: int32(len(pods)), Conditions: p.set.Status.Conditions,
		CurrentRevision: p.current.Name, UpdateRevision: p.update.Name, CollisionCount: ptr.To(ptr.Deref(collisions, 0)),
	}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if kube.PodReady(pod) {
			status.ReadyReplicas++
		}
		if available, wait := p.env.Available(pod, p.set.Spec.MinReadySeconds); available {
			status.AvailableReplicas++
		} else if wait > 0 {
			p.loop.AddAfter(control.NameOf(p.set), wait)
		}
		if revisionOf(pod) == p.current.Name {
			status.CurrentReplicas++
		}
		if revisionOf(pod) == p.update.Name {
			status.UpdatedReplicas++
		}
	}
	if all := int32(len(p.replicas)); status.Replicas == all && status.UpdatedReplicas == all && status.ReadyReplicas == all {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, all
	}
}

func (p *pass) report() error {
	a, b := &p.status, &p.set.Status
	if a.ObservedGeneration == b.ObservedGeneration && a.Replicas == b.Replicas &&
		a.ReadyReplicas == b.ReadyReplicas && a.AvailableReplicas == b.AvailableReplicas &&
		a.CurrentReplicas == b.CurrentReplicas && a.UpdatedReplicas == b.UpdatedReplicas &&
		a.CurrentRevision == b.CurrentRevision && a.UpdateRevision == b.UpdateRevision &&
		*a.CollisionCount == ptr.Deref(b.CollisionCount, 0) {
		return nil
	}
	next := *p.set
	next.Status = p.status
	note := fmt.Sprintf("%d of %d replicas updated, %d ready", a.UpdatedReplicas, len(p.replicas), a.ReadyReplicas)
	_, err := control.Send(p.env, kube.UpdateStatus, &next, note)
	return err
}
