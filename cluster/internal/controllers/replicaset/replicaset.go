// Package replicaset keeps the number of each ReplicaSet's pods.
package replicaset

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// burst is the most pods that one sync creates or deletes.
const burst = 500

type controller struct {
	env  *control.Env
	loop *control.Loop
	pods *control.Dependents[*corev1.Pod]
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{}
	c.loop = control.NewLoop(env, kube.ReplicaSets.GroupKind, c.sync)
	c.env = c.loop.Env
	c.pods = control.WatchDependents(c.env, kube.Pods, kube.ReplicaSets.GroupKind, control.PodChanged, c.loop.Add)
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	set := kube.ReplicaSets.Get(c.env.View, name.Namespace, name.Name)
	if set == nil {
		return nil
	}
	pods, err := c.pods.Claim(set, nil)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !control.PodActive(pod) })

	var failure string
	switch missing := int(ptr.Deref(set.Spec.Replicas, 1)) - len(pods); {
	case missing == 0 || set.DeletionTimestamp != nil:
		return c.report(set, pods, "", nil)
	case missing > 0:
		failure, err = "FailedCreate", c.grow(set, len(pods), missing)
	default:
		failure, err = "FailedDelete", c.shrink(set, pods, -missing)
	}
	if err == nil {
		// The changes of the pods bring another sync, which can count them.
		return nil
	}
	return cmp.Or(c.report(set, pods, failure, err), err)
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
	for _, sibling := range kube.ReplicaSets.Owned(c.env.View, owner.UID) {
		pods = append(pods, kube.Pods.Owned(c.env.View, sibling.UID)...)
	}
	return pods
}

// report writes the status. failed is why the pods are too few or too many, or nil.
func (c *controller) report(set *appsv1.ReplicaSet, pods []*corev1.Pod, reason string, failed error) error {
	old := &set.Status
	status := appsv1.ReplicaSetStatus{ObservedGeneration: set.Generation, Replicas: int32(len(pods)), Conditions: old.Conditions}
	labelled := &metav1.LabelSelector{MatchLabels: set.Spec.Template.Labels}
	for _, pod := range pods {
		if kube.Matches(labelled, pod.Labels) {
			status.FullyLabeledReplicas++
		}
		if kube.PodReady(pod) {
			status.ReadyReplicas++
		}
		if available, wait := c.env.Available(pod, set.Spec.MinReadySeconds); available {
			status.AvailableReplicas++
		} else if wait > 0 {
			c.loop.AddAfter(control.NameOf(set), wait)
		}
	}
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
	_, err := control.Send(c.env, kube.UpdateStatus, &next, fmt.Sprintf("%d of %d pods available", status.AvailableReplicas, status.Replicas))
	return err
}
