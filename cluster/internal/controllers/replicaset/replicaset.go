// Package replicaset keeps the number of pods of each ReplicaSet and ReplicationController.
package replicaset

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/lookalike"
)

// burst is the most pods that one sync creates or deletes.
const burst = 500

type controller struct {
	env     *control.Env
	loop    *control.Loop
	kind    schema.GroupKind
	pods    *control.Dependents[*corev1.Pod]
	ledgers map[types.UID]*ledger
}

// Start runs the controller for one life.
func Start(env *control.Env) { start(env, kube.ReplicaSets.GroupKind) }

// StartReplication is [Start] for ReplicationControllers. Few clusters have any, so it waits for the first.
func StartReplication(env *control.Env) {
	started := false
	nodekit.Follow(env.View, kube.Typed[kube.Object]{GroupKind: lookalike.ReplicationControllers}, func(_, _ kube.Object) {
		if !started {
			started = true
			env.After(0, func() { start(env, lookalike.ReplicationControllers) })
		}
	})
}

func start(env *control.Env, kind schema.GroupKind) {
	c := &controller{kind: kind, ledgers: map[types.UID]*ledger{}}
	c.loop = control.NewLoop(env, kind, c.sync)
	c.env = c.loop.Env
	c.pods = control.WatchDependents(c.env, kube.Pods, kind, control.PodChanged, c.loop.Add)
	kube.Pods.Watch(env.View, c.podChanged)
	env.View.Watch(kind, func(change kube.Change) {
		if change.New == nil {
			delete(c.ledgers, change.Old.GetUID())
		}
	})
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	set := lookalike.ReplicaSet(c.env.View.Get(c.kind, name.Namespace, name.Name))
	// A set whose selector misses its template would release each pod that it makes.
	if set == nil || set.Spec.Selector == nil || c.kind != kube.ReplicaSets.GroupKind && !kube.Matches(set.Spec.Selector, set.Spec.Template.Labels) {
		return nil
	}
	replicas, l := ptr.Deref(set.Spec.Replicas, 1), c.ledgers[set.UID]
	var pods []*corev1.Pod
	var err error
	if l == nil || l.set.Generation != set.Generation || l.active > replicas {
		delete(c.ledgers, set.UID)
		events := c.env.Kernel().Trace().Len()
		if pods, err = c.pods.Claim(set, nil); err != nil {
			return err
		}
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !control.PodActive(pod) })
		// What was adopted or released just now may not be in the view.
		if l = newLedger(set, pods); c.env.Kernel().Trace().Len() == events && set.DeletionTimestamp == nil {
			c.ledgers[set.UID] = l
		}
	}
	status := c.statusOf(set, l)

	var failure string
	switch missing := int(replicas - l.active); {
	case missing == 0 || set.DeletionTimestamp != nil:
		return c.report(set, status, "", nil)
	case missing > 0:
		failure, err = "FailedCreate", c.grow(set, int(l.active), missing)
	default:
		failure, err = "FailedDelete", c.shrink(set, pods, -missing)
	}
	if err == nil {
		// The changes of the pods bring another sync, which can count them.
		return nil
	}
	return cmp.Or(c.report(set, status, failure, err), err)
}

func (c *controller) statusOf(set *appsv1.ReplicaSet, l *ledger) appsv1.ReplicaSetStatus {
	available, wait := l.available(c.env)
	if wait > 0 {
		c.loop.AddAfter(control.NameOf(set), wait)
	}
	return appsv1.ReplicaSetStatus{
		ObservedGeneration: set.Generation, Conditions: set.Status.Conditions,
		Replicas: l.active, FullyLabeledReplicas: l.labelled, ReadyReplicas: l.ready, AvailableReplicas: available,
	}
}

func (c *controller) grow(set *appsv1.ReplicaSet, have, missing int) error {
	note := fmt.Sprintf("%s has %d of %d pods", set.Name, have, have+missing)
	for range min(missing, burst) {
		if err := c.env.CreatePod(set, control.NewPod(set, &set.Spec.Template), note); err != nil {
			return err
		}
	}
	return nil
}

func (c *controller) shrink(set *appsv1.ReplicaSet, pods []*corev1.Pod, surplus int) error {
	if surplus < len(pods) {
		control.SortForDeletion(pods, c.related(set, pods))
		// If a pod to be kept has gone down unseen, wait to see it and choose again.
		if confirmed, seen := c.env.StillServing(pods[surplus:]); confirmed < seen {
			return nil
		}
	}
	note := fmt.Sprintf("%s is scaled down to %d", set.Name, len(pods)-surplus)
	for _, pod := range pods[:min(surplus, burst)] {
		if err := c.env.Remove(pod, note); err != nil {
			return err
		}
	}
	return nil
}

// related returns the pods of all sets that have this one's controller.
func (c *controller) related(set *appsv1.ReplicaSet, own []*corev1.Pod) []*corev1.Pod {
	owner := metav1.GetControllerOfNoCopy(set)
	if owner == nil {
		return own
	}
	var pods []*corev1.Pod
	for _, sibling := range c.env.View.Owned(c.kind, owner.UID) {
		pods = append(pods, kube.Pods.Owned(c.env.View, sibling.GetUID())...)
	}
	return pods
}

// report writes the status. failed is why the pods are too few or too many, or nil.
func (c *controller) report(set *appsv1.ReplicaSet, status appsv1.ReplicaSetStatus, reason string, failed error) (err error) {
	old := &set.Status
	isFailure := func(condition appsv1.ReplicaSetCondition) bool {
		return condition.Type == appsv1.ReplicaSetReplicaFailure
	}
	switch reported := slices.ContainsFunc(old.Conditions, isFailure); {
	case failed != nil && !reported:
		status.Conditions = append(slices.Clip(old.Conditions), appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue,
			Reason: reason, Message: failed.Error(), LastTransitionTime: c.env.Now(),
		})
	case failed == nil && reported:
		status.Conditions = slices.DeleteFunc(slices.Clone(old.Conditions), isFailure)
	case status.ObservedGeneration == old.ObservedGeneration && status.Replicas == old.Replicas &&
		status.FullyLabeledReplicas == old.FullyLabeledReplicas &&
		status.ReadyReplicas == old.ReadyReplicas && status.AvailableReplicas == old.AvailableReplicas:
		return nil
	}
	next := *set
	next.Status = status
	var object kube.Object = &next
	if c.kind == lookalike.ReplicationControllers {
		if object, err = lookalike.ReplicationController(&next); err != nil {
			return err
		}
	}
	_, err = control.Send(c.env, kube.UpdateStatus, object, fmt.Sprintf("%d of %d pods available", status.AvailableReplicas, status.Replicas))
	return err
}
