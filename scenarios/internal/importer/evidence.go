package importer

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// longPending is how long a pod must have waited for that to be more than a passing moment.
const longPending = 10 * time.Minute

// CheckModel compares what the real controllers wrote into a dump with what ours
// have made of it. Where the real cluster was worse off, and not just for a
// moment, the model lacks something.
func CheckModel(view kube.View, in *input.Input, warn invariants.Warn) {
	if len(in.Unedited) > 0 {
		return // the scenario has made it another cluster
	}
	taken := in.StartDate()
	for _, dumped := range in.Snapshot.Objects {
		var lack string
		switch live := view.Get(kube.KindOf(dumped), dumped.GetNamespace(), dumped.GetName()); real := dumped.(type) {
		case *policyv1.PodDisruptionBudget:
			ours, _ := live.(*policyv1.PodDisruptionBudget)
			lack = compareBudget(real, ours)
		case *appsv1.Deployment:
			ours, _ := live.(*appsv1.Deployment)
			if failure := replicaFailure(real); failure != "" && ours != nil && replicaFailure(ours) == "" {
				lack = "it cannot create pods in the dump (" + failure + "), and can here"
			}
		case *corev1.Pod:
			ours, _ := live.(*corev1.Pod)
			if why := unschedulable(real, taken); why != "" && ours != nil && ours.Spec.NodeName != "" {
				lack = "it has long been unschedulable in the dump (" + why + "), and finds a node here"
			}
		}
		if lack != "" {
			warn(invariants.NotChecked, kube.KeyOf(dumped).String(), lack+": something that upsim does not see is at work")
		}
	}
}

func compareBudget(real, ours *policyv1.PodDisruptionBudget) string {
	theirs := real.Status
	// A status that is out of date, or in the middle of an eviction, says nothing.
	if ours == nil || theirs.ObservedGeneration == 0 || theirs.ObservedGeneration < real.Generation || len(theirs.DisruptedPods) > 0 ||
		theirs.DisruptionsAllowed > 0 || ours.Status.DisruptionsAllowed == 0 {
		return ""
	}
	// Pods that were only starting explain a lower count of healthy ones.
	if theirs.DesiredHealthy <= ours.Status.DesiredHealthy && theirs.CurrentHealthy < ours.Status.CurrentHealthy {
		return ""
	}
	return fmt.Sprintf("it allows no disruption in the dump, with %d of %d pods healthy and %d needed, and allows %d here",
		theirs.CurrentHealthy, theirs.ExpectedPods, theirs.DesiredHealthy, ours.Status.DisruptionsAllowed)
}

func replicaFailure(deployment *appsv1.Deployment) string {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return cmp.Or(condition.Message, string(condition.Type))
		}
	}
	return ""
}

func unschedulable(pod *corev1.Pod, taken time.Time) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable && pod.Spec.NodeName == "" && taken.Sub(condition.LastTransitionTime.Time) > longPending {
			return cmp.Or(condition.Message, condition.Reason)
		}
	}
	return ""
}
