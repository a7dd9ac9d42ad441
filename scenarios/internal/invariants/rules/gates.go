package rules

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// The modes of a pass, and the reasons that they treat differently.
const (
	initializing = "initializing"
	updating     = "updating"
	reconciling  = "reconciling"

	operatorUpdating = "ClusterOperatorUpdating"
	operatorDegraded = "ClusterOperatorDegraded"
	rollingOut       = "WorkloadRollingOut"
	taskError        = "UpdatePayloadFailed"
)

// hold is what a gate finds. Its reason is empty if the task may pass.
type hold struct {
	reason string
	// state and detail are what status must say of it.
	state, detail string
	// deadline is how long it is a mere wait, or zero. After that it fails, or is only slow.
	deadline time.Duration
	slow     bool
	// unfinished is set if only a plain release waits for it.
	unfinished bool
}

func (o *orchestrator) gate(t *task) hold {
	if t.deletes || t.createOnly {
		return hold{}
	}
	if t.isOperator() {
		return operatorHold(t, cmp.Or(o.operators[t.Key.Name], &api.ClusterOperatorStatus{}))
	}
	rollout := hold{reason: rollingOut, deadline: 30 * time.Minute, slow: true, unfinished: true}
	finished := true
	switch live := o.get(t.Key).(type) {
	case *appsv1.Deployment:
		s, want, current := live.Status, *live.Spec.Replicas, live.Status.ObservedGeneration >= live.Generation
		if trouble := deploymentHold(live); trouble.reason != "" && current {
			return trouble
		} else if trouble.reason != "" {
			rollout.unfinished = false
		}
		finished = current && (live.Spec.Paused || s.UpdatedReplicas == want && s.Replicas == want && s.AvailableReplicas == want)
	case *appsv1.StatefulSet:
		s, want := live.Status, *live.Spec.Replicas
		updated := live.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
			s.UpdatedReplicas >= want-ptr.Deref(ptr.Deref(live.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
		finished = s.ObservedGeneration >= live.Generation && updated && s.Replicas == want && s.ReadyReplicas == want
	case *appsv1.DaemonSet:
		if live.DeletionTimestamp != nil {
			return hold{reason: taskError, detail: "being deleted"}
		}
		s := live.Status
		updated := live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || s.UpdatedNumberScheduled >= s.DesiredNumberScheduled
		finished = s.ObservedGeneration >= live.Generation && updated && s.NumberAvailable >= s.DesiredNumberScheduled
	case *batchv1.Job:
		if invariants.FailedJob(live) {
			return hold{reason: taskError}
		}
	}
	if finished || rollout.unfinished && !o.find(api.Update{Image: o.version.Status.Desired.Image}).Plain {
		return hold{}
	}
	return rollout
}

func deploymentHold(live *appsv1.Deployment) hold {
	conditions := map[appsv1.DeploymentConditionType]appsv1.DeploymentCondition{}
	for _, condition := range live.Status.Conditions {
		conditions[condition.Type] = condition
	}
	progressing, failure := conditions[appsv1.DeploymentProgressing], conditions[appsv1.DeploymentReplicaFailure]
	switch stalled := progressing.Status == corev1.ConditionFalse; {
	case live.DeletionTimestamp != nil:
		return hold{reason: "WorkloadNotProgressing", detail: "being deleted"}
	case failure.Status == corev1.ConditionTrue:
		return hold{reason: "WorkloadNotProgressing", detail: failure.Message}
	case stalled && conditions[appsv1.DeploymentAvailable].Status == corev1.ConditionFalse:
		return hold{reason: "WorkloadNotAvailable", detail: progressing.Message}
	case stalled && progressing.Reason == "ProgressDeadlineExceeded":
		return hold{reason: "WorkloadNotProgressing", detail: progressing.Message}
	}
	return hold{}
}

func operatorHold(t *task, live *api.ClusterOperatorStatus) hold {
	const grace = 40 * time.Minute
	available, degraded := api.FindCondition(live.Conditions, api.Available), api.FindCondition(live.Conditions, api.Degraded)
	wanted := parsed[api.ClusterOperator](t.Object).Status.Versions
	switch {
	case len(wanted) == 0:
		return hold{reason: "ClusterOperatorNoVersions"}
	case available.Status == "":
		return hold{reason: "ClusterOperatorNotAvailable", state: "not available", detail: api.Available, deadline: grace}
	case available.Status != metav1.ConditionTrue:
		return hold{reason: "ClusterOperatorNotAvailable", state: "not available", detail: cmp.Or(available.Message, available.Reason)}
	case degraded.Status != metav1.ConditionFalse:
		return hold{reason: operatorDegraded, state: "degraded", detail: cmp.Or(degraded.Message, degraded.Reason), deadline: grace}
	case !slices.ContainsFunc(wanted, func(version api.OperandVersion) bool { return !slices.Contains(live.Versions, version) }):
		return hold{}
	case t.Key.Name == "machine-config":
		return hold{reason: operatorUpdating, state: "updating versions", deadline: 90 * time.Minute, slow: true}
	}
	return hold{reason: operatorUpdating, state: "updating versions", deadline: 30 * time.Minute, slow: true}
}

// in returns what a pass in some mode makes of a task's gate, and whether the tasks after it must wait.
func (o *orchestrator) in(mode string, t *task) (h hold, blocks bool) {
	h, plain := t.hold, o.goal.release.Plain
	switch {
	case t.skipped, h.unfinished && mode == reconciling:
		return hold{}, false
	case mode == initializing && (h.reason == operatorUpdating || h.reason == taskError || !t.isOperator() && !plain):
		return hold{}, false
	case mode == initializing && h.reason == operatorDegraded:
		return h, false
	case mode == reconciling && t.isOperator():
		h.deadline = 0
	}
	return h, h.reason == taskError || h.reason != "" && !plain
}

// wait bounds when the orchestrator began to wait for a task, which it does when a pass comes to it.
type wait struct {
	reason           string
	earliest, latest time.Duration
	// degraded is the earliest since when an operator has been so, or zero.
	degraded time.Duration
	// looked is the start of the last pass that is known to have come to it.
	looked time.Duration
	// failed is set if that found it overdue, and inherited if an earlier process may have.
	failed, inherited bool
}

func (t *task) restart(failing bool) {
	t.wait = wait{looked: never, inherited: failing, failed: failing && t.wait.failed && t.changed < t.wait.looked}
	t.told = sim.Event{}
}

// look notes that a pass came to a task.
func (o *orchestrator) look(t *task, h hold, p *pass) {
	w := &t.wait
	// A pass that was not judged may have started the wait, or ended it.
	unseen := o.firstUnjudged(w.looked)
	switch same := w.reason == h.reason; {
	case w.looked == never && w.inherited:
		w.earliest, w.latest = never, p.over
		if w.failed && !h.slow && p.first && t.changed < o.started {
			w.latest = never
		}
	case same && (unseen == p.start || t.changed < w.looked) && o.calmSince(w.looked):
	case same || w.looked != never && w.reason != "" && (h.reason == operatorDegraded || h.reason == taskError || w.reason == taskError):
		w.earliest, w.latest = min(w.earliest, unseen), p.over
	default:
		w.earliest, w.latest = unseen, p.over
	}
	// An operator may have stayed degraded while something worse held it.
	switch {
	case h.reason == operatorDegraded && w.degraded != 0:
		w.earliest = min(w.earliest, w.degraded)
	case h.reason == operatorDegraded:
		w.degraded = w.earliest
	case h.reason == "" || h.reason == operatorUpdating:
		w.degraded = 0
	}
	w.reason, w.looked = h.reason, p.start
}
