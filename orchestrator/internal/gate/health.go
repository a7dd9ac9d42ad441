package gate

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

// DeploymentTrouble reads a Deployment's conditions. An unfinished rollout is no trouble.
func DeploymentTrouble(deployment *appsv1.Deployment) seams.Trouble {
	var available, progressing, replicaFailure appsv1.DeploymentCondition
	for _, condition := range deployment.Status.Conditions {
		switch condition.Type {
		case appsv1.DeploymentAvailable:
			available = condition
		case appsv1.DeploymentProgressing:
			progressing = condition
		case appsv1.DeploymentReplicaFailure:
			replicaFailure = condition
		}
	}
	reason, trouble := "WorkloadNotProgressing", ""
	switch {
	case deployment.DeletionTimestamp != nil:
		trouble = "is being deleted"
	case replicaFailure.Status == corev1.ConditionTrue:
		trouble = fmt.Sprintf("cannot create pods: %s: %s", replicaFailure.Reason, replicaFailure.Message)
	case available.Status == corev1.ConditionFalse && progressing.Status == corev1.ConditionFalse:
		reason = "WorkloadNotAvailable"
		trouble = fmt.Sprintf("is not available (%s) or progressing (%s: %s)", available.Reason, progressing.Reason, progressing.Message)
	case progressing.Status == corev1.ConditionFalse && progressing.Reason == "ProgressDeadlineExceeded":
		trouble = fmt.Sprintf("is not progressing: %s: %s", progressing.Reason, progressing.Message)
	default:
		return seams.Trouble{}
	}
	if deployment.Status.ObservedGeneration < deployment.Generation {
		// The conditions are about an earlier spec, which this one may have mended.
		reason = RollingOut
	}
	return seams.Trouble{Reason: reason, Detail: subjectOf("Deployment", deployment) + " " + trouble}
}

// Deployment fails a Deployment that is in trouble.
func Deployment(deployment *appsv1.Deployment, trouble seams.Trouble) *status.Problem {
	switch trouble.Reason {
	case "":
		return nil
	case RollingOut:
		return rollingOut("Deployment", deployment)
	}
	return &status.Problem{Reason: trouble.Reason, Subject: subjectOf("Deployment", deployment), Detail: trouble.Detail}
}

// Health checks a DaemonSet, a Job or a CRD. Its error is worth another try.
func Health(live runtime.Object) error {
	switch live := live.(type) {
	case *appsv1.DaemonSet:
		if live.DeletionTimestamp != nil {
			return errors.New("it is being deleted")
		}
	case *batchv1.Job:
		return job(&live.Status)
	case *unstructured.Unstructured:
		if live.GetKind() == "CustomResourceDefinition" && !established(live) {
			return errors.New("it is not established")
		}
	}
	return nil
}

func job(state *batchv1.JobStatus) error {
	if state.Succeeded > 0 || state.Active > 0 {
		return nil
	}
	for _, condition := range state.Conditions {
		if condition.Type == batchv1.JobFailed && condition.Status == corev1.ConditionTrue && condition.Reason == batchv1.JobReasonDeadlineExceeded {
			return errors.New("it ran past its deadline")
		}
	}
	if state.Failed > 0 {
		return errors.New("its pods have failed")
	}
	return nil
}

func established(crd *unstructured.Unstructured) bool {
	state, _ := crd.Object["status"].(map[string]any)
	conditions, _ := state["conditions"].([]any)
	for _, condition := range conditions {
		if condition, _ := condition.(map[string]any); condition["type"] == "Established" {
			return condition["status"] == "True"
		}
	}
	return false
}
