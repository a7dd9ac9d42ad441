// Package gate decides from one look at a live object whether its task is
// done. Each check returns nil if so, and else what holds the task.
package gate

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/status"
)

const (
	// grace is how long an operator may be degraded, or silent, before that is a failure.
	grace = 40 * time.Minute
	// expected is how long a rollout may take before it is called slow.
	expected = 30 * time.Minute
	// The machine-config operator reboots nodes.
	expectedOfNodes = 90 * time.Minute
)

// The reasons of the operator gate that an install treats differently.
const (
	OperatorDegraded = "ClusterOperatorDegraded"
	OperatorUpdating = "ClusterOperatorUpdating"
)

// Operator compares an operator's status with that of its manifest, as an update does.
func Operator(name string, want, live *api.ClusterOperatorStatus) *status.Problem {
	available, degraded := api.FindCondition(live.Conditions, api.Available), api.FindCondition(live.Conditions, api.Degraded)
	problem := status.Problem{Subject: name}
	switch {
	case len(want.Versions) == 0:
		problem.Reason, problem.State = "ClusterOperatorNoVersions", "without expected versions in the release"
	case available.Status != metav1.ConditionTrue:
		problem.Reason, problem.State, problem.Detail = "ClusterOperatorNotAvailable", "not available", account(available)
		if available.Status == "" {
			// An operator that is new in a release cannot report before it has started.
			problem.Severity, problem.Deadline = status.Wait, grace
		}
	case degraded.Status != metav1.ConditionFalse:
		problem.Reason, problem.State, problem.Detail = OperatorDegraded, "degraded", account(degraded)
		problem.Severity, problem.Deadline = status.Wait, grace
	case slices.ContainsFunc(want.Versions, func(v api.OperandVersion) bool { return !slices.Contains(live.Versions, v) }):
		problem.Reason, problem.State = OperatorUpdating, "updating versions"
		problem.Severity, problem.Deadline, problem.Overdue = status.Wait, expected, status.SlowWait
		if name == "machine-config" {
			problem.Deadline = expectedOfNodes
		}
	default:
		return nil
	}
	return &problem
}

func account(condition api.Condition) string {
	switch {
	case condition.Status == "":
		return "it has not reported the condition " + condition.Type
	case condition.Message != "":
		return condition.Message
	}
	return condition.Reason
}
