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
	// JudgeAgain says whether to judge a request, given the last one refused.
	JudgeAgain func(refused, requested api.Update) bool

	// OverrideMatches says whether an override is about an object.
	OverrideMatches func(api.Override, sim.Key) bool
	// PreCreates says whether a ClusterOperator is made ahead of its task.
	PreCreates func(overridden bool) bool
	// DeploymentGate is a further check of a Deployment during an update.
	DeploymentGate func(*appsv1.Deployment) error
	// WaitingSince is when the deadline of a gate began to run, given when the
	// process first came to that gate and when the present wait began.
	WaitingSince func(firstReached, waitBegan time.Time) time.Time

	// KeepsOrder says whether a pass goes by run level.
	KeepsOrder func(updating bool) bool
	// LooksAgain says whether a task that a gate holds looks again within the
	// same pass, and after how long.
	LooksAgain func() (after time.Duration, again bool)
	// PassIsOver says whether a cancelled pass may end, given how many of its
	// nodes are running and how many were ready and found no worker.
	PassIsOver func(running, queued int) bool
	// PassSucceeded judges a pass by how many of its tasks ended with a problem,
	// and whether it was cancelled with work left.
	PassSucceeded func(problems int, cutShort bool) bool
	// FirstTask picks the task to name for a pass that was cut short, from the
	// tasks of each node that never started. A node that joins two levels has none.
	FirstTask func(unstarted [][]int) int

	// ListAsFailing picks the messages for the Failing condition.
	ListAsFailing func(failures, waits []string) []string
	// Summarize words a failure for the Progressing condition.
	Summarize func(reason, message string) string
}
