package deployment

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// Reasons of the Progressing condition that later syncs look at.
const (
	reasonComplete = "NewReplicaSetAvailable"
	reasonTimedOut = "ProgressDeadlineExceeded"
	reasonPaused   = "DeploymentPaused"
)

// report writes the status, and says whether the rollout is complete.
func (r *rollout) report() (complete bool, err error) {
	deployment := r.deployment
	status := r.count()
	complete = status.UpdatedReplicas == r.replicas && status.Replicas == r.replicas && status.AvailableReplicas == r.replicas
	if status.AvailableReplicas >= r.minAvailable {
		r.set(&status, appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		r.set(&status, appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	revised := r.newSet != nil && r.newSet.Annotations[revisionKey] != deployment.Annotations[revisionKey]
	if ptr.Deref(deployment.Spec.ProgressDeadlineSeconds, math.MaxInt32) == math.MaxInt32 {
		remove(&status, appsv1.DeploymentProgressing)
	} else if deployment.DeletionTimestamp == nil {
		r.reportProgress(&status, revised, complete)
	}
	r.reportFailure(&status)
	if !revised && sameStatus(&status, &deployment.Status) {
		return complete, nil
	}
	next := *deployment
	next.Status = status
	if revised {
		// Written with the status, so that it does not raise the generation.
		next.Annotations = control.With(deployment.Annotations, revisionKey, r.newSet.Annotations[revisionKey])
	}
	note := fmt.Sprintf("%d of %d replicas updated, %d available", status.UpdatedReplicas, r.replicas, status.AvailableReplicas)
	if find(&status, appsv1.DeploymentProgressing).Reason == reasonTimedOut {
		note += ": " + reasonTimedOut
	}
	_, err = control.Send(r.env, kube.UpdateStatus, &next, note)
	return complete, err
}

func (r *rollout) count() appsv1.DeploymentStatus {
	status := appsv1.DeploymentStatus{
		ObservedGeneration: r.deployment.Generation, CollisionCount: r.collisions, Conditions: r.deployment.Status.Conditions,
	}
	for _, set := range r.sets {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
	}
	if r.newSet != nil {
		status.UpdatedReplicas = r.newSet.Status.Replicas
	}
	status.UnavailableReplicas = max(0, r.total()-status.AvailableReplicas)
	return status
}

// reportProgress keeps the Progressing condition. The time of its last update
// is the clock of the deadline, which thus survives a restart.
func (r *rollout) reportProgress(status *appsv1.DeploymentStatus, revised, complete bool) {
	const progressing = appsv1.DeploymentProgressing
	switch reason := find(status, progressing).Reason; {
	case r.deployment.Spec.Paused:
		if reason != reasonTimedOut {
			r.set(status, progressing, corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
		}
		return
	case r.refused != nil:
		r.set(status, progressing, corev1.ConditionFalse, "ReplicaSetCreateError", "Failed to create "+r.refused.Error())
		return
	case r.created:
		r.touch(status, progressing, corev1.ConditionTrue, "NewReplicaSetCreated", fmt.Sprintf("Created new replica set %q", r.newSet.Name))
	case r.newSet != nil && (revised || reason == ""):
		r.touch(status, progressing, corev1.ConditionTrue, "FoundNewReplicaSet", fmt.Sprintf("Found new replica set %q", r.newSet.Name))
	case reason == reasonPaused:
		r.set(status, progressing, corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	case reason == reasonComplete && status.Replicas == status.UpdatedReplicas:
		return
	}
	if complete {
		r.set(status, progressing, corev1.ConditionTrue, reasonComplete, r.subject()+" has successfully progressed.")
		return
	}
	if advanced(&r.deployment.Status, status) {
		r.touch(status, progressing, corev1.ConditionTrue, "ReplicaSetUpdated", r.subject()+" is progressing.")
	}
	condition := find(status, progressing)
	if condition.Reason == "" || condition.Reason == reasonComplete || condition.Reason == reasonTimedOut {
		return
	}
	deadline := condition.LastUpdateTime.Add(time.Duration(*r.deployment.Spec.ProgressDeadlineSeconds) * time.Second)
	if left := deadline.Sub(r.env.Kernel().Now()); left >= 0 {
		// The second makes up for what the timestamp dropped.
		r.loop.AddAfter(control.NameOf(r.deployment), left+time.Second)
		return
	}
	r.set(status, progressing, corev1.ConditionFalse, reasonTimedOut, r.subject()+" has timed out progressing.")
}

func (r *rollout) subject() string {
	if r.newSet == nil {
		return `Deployment "` + r.deployment.Name + `"`
	}
	return `ReplicaSet "` + r.newSet.Name + `"`
}

func advanced(from, to *appsv1.DeploymentStatus) bool {
	return to.UpdatedReplicas > from.UpdatedReplicas || to.ReadyReplicas > from.ReadyReplicas ||
		to.AvailableReplicas > from.AvailableReplicas || to.Replicas-to.UpdatedReplicas < from.Replicas-from.UpdatedReplicas
}

// reportFailure copies the ReplicaFailure of the new set, or else of an old one.
func (r *rollout) reportFailure(status *appsv1.DeploymentStatus) {
	var failure *appsv1.ReplicaSetCondition
	for _, set := range r.sets {
		for i := range set.Status.Conditions {
			if condition := &set.Status.Conditions[i]; condition.Type == appsv1.ReplicaSetReplicaFailure && (failure == nil || set == r.newSet) {
				failure = condition
			}
		}
	}
	if failure == nil {
		remove(status, appsv1.DeploymentReplicaFailure)
		return
	}
	r.set(status, appsv1.DeploymentReplicaFailure, failure.Status, failure.Reason, failure.Message)
}

// find returns the zero condition if there is none of the type.
func find(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	for i := range status.Conditions {
		if status.Conditions[i].Type == kind {
			return status.Conditions[i]
		}
	}
	return appsv1.DeploymentCondition{}
}

func remove(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType) {
	if find(status, kind).Type == kind {
		status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), func(c appsv1.DeploymentCondition) bool { return c.Type == kind })
	}
}

// set leaves a condition alone if it has that value and reason.
func (r *rollout) set(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType, value corev1.ConditionStatus, reason, message string) {
	if old := find(status, kind); old.Status != value || old.Reason != reason {
		r.touch(status, kind, value, reason, message)
	}
}

// touch sets a condition and its time of update.
func (r *rollout) touch(status *appsv1.DeploymentStatus, kind appsv1.DeploymentConditionType, value corev1.ConditionStatus, reason, message string) {
	now := r.env.Now()
	condition := appsv1.DeploymentCondition{Type: kind, Status: value, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now}
	if old := find(status, kind); old.Status == value {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	remove(status, kind)
	status.Conditions = append(slices.Clip(status.Conditions), condition)
}

func sameStatus(a, b *appsv1.DeploymentStatus) bool {
	return a.ObservedGeneration == b.ObservedGeneration && a.Replicas == b.Replicas && a.UpdatedReplicas == b.UpdatedReplicas &&
		a.ReadyReplicas == b.ReadyReplicas && a.AvailableReplicas == b.AvailableReplicas && a.UnavailableReplicas == b.UnavailableReplicas &&
		ptr.Equal(a.CollisionCount, b.CollisionCount) &&
		slices.EqualFunc(a.Conditions, b.Conditions, func(a, b appsv1.DeploymentCondition) bool {
			return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason && a.LastUpdateTime.Equal(&b.LastUpdateTime)
		})
}
