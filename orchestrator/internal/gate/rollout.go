package gate

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/sim"
)

// RollingOut is the reason of a wait for a workload.
const RollingOut = "WorkloadRollingOut"

// Rollout waits for a workload until its controller has done all that it will
// do by itself. Pods that a pause, a partition or OnDelete holds back may stay old.
func Rollout(live runtime.Object) *status.Problem {
	switch live := live.(type) {
	case *unstructured.Unstructured:
		// A StatefulSet has no merger of its own, and so is read untyped.
		if live.GetKind() == "StatefulSet" && live.GetAPIVersion() == "apps/v1" {
			if set, err := convert.From[appsv1.StatefulSet](live); err == nil {
				return Rollout(set)
			}
		}
	case *appsv1.Deployment:
		state, want := live.Status, ptr.Deref(live.Spec.Replicas, 1)
		rolled := state.UpdatedReplicas == want && state.Replicas == want && state.AvailableReplicas == want
		if state.ObservedGeneration < live.Generation || !rolled && !live.Spec.Paused {
			return rollingOut("Deployment", live)
		}
	case *appsv1.StatefulSet:
		state, want := live.Status, ptr.Deref(live.Spec.Replicas, 1)
		updated := want
		if strategy := live.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			updated = 0
		} else if strategy.RollingUpdate != nil {
			updated -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
		}
		if state.ObservedGeneration < live.Generation || state.UpdatedReplicas < updated || state.Replicas != want || state.ReadyReplicas != want {
			return rollingOut("StatefulSet", live)
		}
	case *appsv1.DaemonSet:
		state, want := live.Status, live.Status.DesiredNumberScheduled
		updated := state.UpdatedNumberScheduled >= want || live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		if state.ObservedGeneration < live.Generation || !updated || state.NumberAvailable < want {
			return rollingOut("DaemonSet", live)
		}
	}
	return nil
}

func rollingOut(kind string, workload metav1.Object) *status.Problem {
	subject := subjectOf(kind, workload)
	return &status.Problem{
		Severity: status.Wait, Reason: RollingOut, Subject: subject, Detail: subject + " is rolling out",
		Deadline: expected, Overdue: status.SlowWait,
	}
}

// Unseen waits for a cache that does not yet show the last write to an object.
func Unseen(key sim.Key) *status.Problem {
	return &status.Problem{
		Severity: status.Wait, Reason: "CacheBehind", Subject: key.String(), Detail: "The last write to " + key.String() + " is not yet visible",
		Deadline: expected, Overdue: status.SlowWait,
	}
}

func subjectOf(kind string, object metav1.Object) string {
	return kind + "/" + object.GetNamespace() + "/" + object.GetName()
}
