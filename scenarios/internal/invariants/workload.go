package invariants

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Workload is a Deployment, StatefulSet, DaemonSet or lone ReplicaSet, the pods
// of an owner that is not modelled, or a bare pod.
type Workload struct {
	Key     sim.Key
	Subject string
	// Object is the last that was seen of it. It is nil for an owner that is
	// not modelled, and for a bare pod.
	Object kube.Object
	// Guard is set for a bare pod that is put back when its node is uncordoned.
	Guard bool
	// Retired is set once it is deleted on purpose.
	Retired bool

	// Pods are those that are neither terminating nor finished, by name.
	Pods              map[string]*corev1.Pod
	Replicas, Serving int
	// Proven is how many of its replicas have served at once.
	Proven int
	// Old is set if it was there before the update, and atStart is how many served then.
	Old, WholeAtStart bool
	AtStart           int
	// UnreadyAtStart is set if it then had a pod that did not serve.
	UnreadyAtStart bool

	// Losses are the pods that stopped serving and have not been made up for.
	Losses []Loss
	// ShortSince is when it was last whole, and newestPod when a pod was last made.
	ShortSince, NewestPod time.Duration
	// Changed is the last write to its spec.
	Changed sim.EventID
	// troubles are the events in which its pods were not made, placed or started.
	troubles []sim.EventID

	fewest          int
	down, downSince time.Duration
	isDown, dipped  bool
	waits           []string
}

func (w *Workload) Bare() bool { return w.Key.Kind == kube.Pods.Kind && w.Key.Group == "" }

func (w *Workload) Whole() bool { return w.Serving >= w.Replicas }

// wanted is how many pods should serve.
func (w *Workload) wanted() int {
	switch object := w.Object.(type) {
	case *appsv1.Deployment:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.StatefulSet:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.ReplicaSet:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.DaemonSet:
		// A node that is down drops out of the desired count and keeps its pod.
		desired := int(object.Status.DesiredNumberScheduled)
		return max(desired, min(w.Replicas, len(w.Pods)))
	}
	return max(w.Replicas, len(w.Pods))
}

func (w *Workload) SortedPods() []*corev1.Pod {
	pods := make([]*corev1.Pod, 0, len(w.Pods))
	for _, name := range slices.Sorted(maps.Keys(w.Pods)) {
		pods = append(pods, w.Pods[name])
	}
	return pods
}

// Floor returns what the input promised for a workload, if anything.
func (mon *Monitor) Floor(w *Workload) (floor int, promised bool) {
	if floor, promised = mon.Floors[w.Subject]; !promised {
		floor, promised = mon.Floors["*"]
	}
	return floor, promised
}

// Unpromised reports whether the input gave a workload a floor of 0.
func (mon *Monitor) Unpromised(w *Workload) bool {
	floor, promised := mon.Floor(w)
	return promised && floor == 0
}

// Churning reports whether a workload's pods are still being replaced at the
// end of a run. That is for quiescent to report, or for update-finishes if a
// drain does it: whether it happens to be whole at the last instant is chance.
func (mon *Monitor) Churning(w *Workload) bool {
	if w.NewestPod <= mon.SettledAt.At || mon.Now()-w.NewestPod >= 10*time.Minute {
		return false
	}
	return mon.JudgedQuiet() || mon.Outcome == invariant.Stuck &&
		slices.ContainsFunc(mon.Blockers(), func(b Blocker) bool { return b.Returned > 0 && mon.Workloads.Of(b.Pod) == w })
}

// Unfinished says how far a workload's rollout is, or nothing if its controller
// has done all that it will do by itself.
func Unfinished(w *Workload) string {
	updated, owed := w.Replicas, w.Replicas
	switch object := w.Object.(type) {
	case *appsv1.Deployment:
		if object.Spec.Paused {
			return ""
		}
		updated = int(object.Status.UpdatedReplicas)
	case *appsv1.StatefulSet:
		updated = int(object.Status.UpdatedReplicas)
		if strategy := object.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			owed = 0
		} else if strategy.RollingUpdate != nil {
			owed -= int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
		}
	case *appsv1.DaemonSet:
		updated, owed = int(object.Status.UpdatedNumberScheduled), int(object.Status.DesiredNumberScheduled)
		if object.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			owed = 0
		}
	}
	if w.Retired || w.Object == nil || updated >= owed && w.Whole() && w.Serving == len(w.Pods) {
		return ""
	}
	return fmt.Sprintf("it wants %s, and has %d new and %d old, of which %d ready", Counted(w.Replicas, "pod"), updated, max(len(w.Pods)-updated, 0), w.Serving)
}

// FailedDeployment reports whether an object is a Deployment that is worse than mid-rollout.
func FailedDeployment(object kube.Object) bool {
	deployment, ok := object.(*appsv1.Deployment)
	return ok && (deployment.DeletionTimestamp != nil || slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue || c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	}))
}

func FailedJob(object kube.Object) bool {
	job, ok := object.(*batchv1.Job)
	return ok && job.Status.Succeeded == 0 && job.Status.Active == 0 && (job.Status.Failed > 0 ||
		slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
		}))
}
