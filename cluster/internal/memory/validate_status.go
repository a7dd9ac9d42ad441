package memory

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/customschema"
)

var statusPath = field.NewPath("status")

// validateStatus checks the counts that controllers report.
func validateStatus(kind *kinds.Kind, next, old kube.Object) field.ErrorList {
	var c checker
	atMost := func(name string, count, limit int32, of string) {
		if count < 0 {
			notNegative(&c, statusPath.Child(name), new(count))
		} else if count > limit {
			c.add(field.Invalid(statusPath.Child(name), count, "cannot be greater than status."+of))
		}
	}
	replicas := func(all, ready, available int32) {
		atMost("replicas", all, all, "")
		atMost("readyReplicas", ready, all, "replicas")
		atMost("availableReplicas", available, ready, "readyReplicas")
	}
	switch next := next.(type) {
	case *appsv1.Deployment:
		replicas(next.Status.Replicas, next.Status.ReadyReplicas, next.Status.AvailableReplicas)
		atMost("updatedReplicas", next.Status.UpdatedReplicas, next.Status.Replicas, "replicas")
	case *appsv1.ReplicaSet:
		replicas(next.Status.Replicas, next.Status.ReadyReplicas, next.Status.AvailableReplicas)
		atMost("fullyLabeledReplicas", next.Status.FullyLabeledReplicas, next.Status.Replicas, "replicas")
	case *appsv1.StatefulSet:
		replicas(next.Status.Replicas, next.Status.ReadyReplicas, next.Status.AvailableReplicas)
		atMost("updatedReplicas", next.Status.UpdatedReplicas, next.Status.Replicas, "replicas")
		atMost("currentReplicas", next.Status.CurrentReplicas, next.Status.Replicas, "replicas")
	case *appsv1.DaemonSet:
		status := &next.Status
		c.counts(status.CurrentNumberScheduled, status.NumberMisscheduled, status.DesiredNumberScheduled, status.NumberReady,
			status.UpdatedNumberScheduled, status.NumberAvailable, status.NumberUnavailable)
	case *batchv1.Job:
		c.jobStatus(next, &old.(*batchv1.Job).Status)
	case *policyv1.PodDisruptionBudget:
		status := &next.Status
		c.counts(status.DisruptionsAllowed, status.CurrentHealthy, status.DesiredHealthy, status.ExpectedPods)
	case *corev1.Namespace:
		c.check((next.Status.Phase == corev1.NamespaceActive) == (next.DeletionTimestamp == nil), statusPath.Child("phase"),
			next.Status.Phase, "must be Active until the namespace is deleted, and Terminating from then")
	default:
		if kind.Custom() {
			c.add(customschema.Of(kind.Schema).ValidateStatus(objects.Content(next), objects.Content(old))...)
		}
	}
	return c.problems
}

func (c *checker) counts(counts ...int32) {
	c.status(slices.Min(counts) >= 0, "counts must be greater than or equal to 0")
}

func (c *checker) status(holds bool, detail string) {
	c.check(holds, statusPath, field.OmitValueType{}, detail)
}

func (c *checker) jobStatus(job *batchv1.Job, old *batchv1.JobStatus) {
	status := &job.Status
	is := func(wanted batchv1.JobConditionType) bool {
		return slices.ContainsFunc(status.Conditions, func(condition batchv1.JobCondition) bool {
			return condition.Type == wanted && condition.Status == corev1.ConditionTrue
		})
	}
	complete, failed := is(batchv1.JobComplete), is(batchv1.JobFailed)
	c.counts(status.Active, status.Succeeded, status.Failed)
	c.status(!complete || !failed, "cannot set Complete=True and Failed=true conditions")
	c.status(!complete || is(batchv1.JobSuccessCriteriaMet), "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	c.status(!failed || is(batchv1.JobFailureTarget), "cannot set Failed=True condition without the FailureTarget=true condition")
	c.status(complete == (status.CompletionTime != nil), "completionTime must be set exactly when there is a Complete=True condition")
	c.status(!complete && !failed || status.StartTime != nil && status.Active == 0, "a finished job must have a startTime and no active pods")
	c.status(ptr.Deref(status.Ready, 0) <= max(status.Active, 0), "cannot set more ready pods than active")
	c.status(old.StartTime == nil || old.StartTime.Equal(status.StartTime) || *job.Spec.Suspend, "startTime cannot be removed for unsuspended job")
}
