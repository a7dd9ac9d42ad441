package invariants

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

func unavailable(operator kube.Object) bool {
	return conditionOf(operator, api.Available).status != isTrue
}

func degraded(operator kube.Object) bool {
	return conditionOf(operator, api.Degraded).status != isFalse
}

// operatorTrouble says why an update cannot pass an operator, or nothing if it can.
func operatorTrouble(m *payload.Manifest, operator kube.Object) string {
	missing := unreported(m, operator)
	switch {
	case len(list(m.Object, "status", "versions")) == 0:
		return "has no status.versions in " + m.File
	case conditionOf(operator, api.Available).status == isFalse:
		return "is not available" + conditionOf(operator, api.Available).account()
	case conditionOf(operator, api.Degraded).status == isTrue:
		return "is degraded" + conditionOf(operator, api.Degraded).account()
	case len(missing) > 0:
		return "has not reported " + listed(missing)
	case unavailable(operator) || degraded(operator):
		return "has not reported its health"
	}
	return ""
}

// failedDeployment reports whether an object is a Deployment that is worse than mid-rollout.
func failedDeployment(object kube.Object) bool {
	deployment, ok := object.(*appsv1.Deployment)
	return ok && (deployment.DeletionTimestamp != nil || slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue || c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	}))
}

func failedJob(object kube.Object) bool {
	job, ok := object.(*batchv1.Job)
	return ok && job.Status.Succeeded == 0 && job.Status.Active == 0 && (job.Status.Failed > 0 ||
		slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
		}))
}

// immutable reports whether a refusal is of a change to a field that cannot change.
func immutable(refusal string) bool {
	return slices.ContainsFunc([]string{"immutable", "cannot change", "may not change", "are forbidden"}, func(words string) bool { return strings.Contains(refusal, words) })
}

func webhookRemedy(refusal string) string {
	if strings.Contains(refusal, "webhook") {
		return remedy(refusal)
	}
	return ""
}
