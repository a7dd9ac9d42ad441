package seams

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// Sync is the decisions of the orchestrator, apart from how it merges objects.
type Sync struct {
	// OverridesBlock says whether unmanaged overrides refuse an update.
	OverridesBlock func(raisesMinor bool) bool
	// RaisesMinor says whether an update goes to a higher minor or major
	// version, which is what Upgradeable=False refuses.
	RaisesMinor func(cv *api.ClusterVersion, target string) bool
	// NewJudge is called once by each process.
	NewJudge func() Judge

	// OverrideMatches says whether an override is about an object.
	OverrideMatches func(api.Override, sim.Key) bool
	// PreCreates says whether a ClusterOperator is made ahead of its task.
	PreCreates func(overridden bool) bool
	// DeploymentGate says what holds a Deployment's task, given what its conditions show.
	DeploymentGate func(deployment *appsv1.Deployment, updating bool, found Trouble) Trouble
	// NewGateTimer is called once by each process.
	NewGateTimer func() GateTimer

	// KeepsOrder says whether a pass goes by run level.
	KeepsOrder func(updating bool) bool
	// AsksOperator says whether a look at an operator that is in memory takes the
	// time of a request, given whether the memory will not do.
	AsksOperator func(outdated bool) bool
	// AwaitOperator is an operator's task during an update. look reports whether
	// its gate holds, and sleep whether the pass is still on.
	AwaitOperator func(look func() (holds bool), sleep func(time.Duration) bool)
	// PassIsOver says whether a pass may end, given how many of its nodes are
	// running and how many were ready and found no worker.
	PassIsOver func(cancelled bool, running, queued int) bool
	// PassSucceeded judges a pass by how many of its tasks ended with a problem,
	// and whether it was cancelled with work left.
	PassSucceeded func(problems int, cutShort bool) bool
	// FirstTask picks the task to name for a pass that was cut short, from the
	// tasks of each node that never started. A node that joins two levels has none.
	FirstTask func(unstarted [][]int) int

	// ListAsFailing picks the messages for the Failing condition.
	ListAsFailing func(failures, waits []string) []string
	// Summarize words a failure for the Progressing condition.
	Summarize func(reason string, details []string) string
}

// Judge returns why a request is refused, if it is. check runs the preconditions.
type Judge func(requested api.Update, check func() (refusal string)) (refusal string)

// GateTimer is called at each look at an operator's gate, and returns when its
// deadline began to run, given when the present wait began.
type GateTimer func(operator string, now, waitBegan time.Time) time.Time

// Trouble is why a gate holds. The zero value means that it does not.
type Trouble struct{ Reason, Detail string }
