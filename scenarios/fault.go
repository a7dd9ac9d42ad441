package scenarios

import "github.com/upsim/upsim/scenarios/internal/faults"

// Fault is something that goes wrong. Its type says which other fields it has.
type Fault = faults.Fault

// FaultType is a kind of fault.
type FaultType = faults.Type

// The kinds of fault.
const (
	NodeCrash           FaultType = "node-crash"
	SlowReboot          FaultType = "slow-reboot"
	FailedReboot        FaultType = "failed-reboot"
	NodeNeverJoins      FaultType = "node-never-joins"
	NoCapacity          FaultType = "no-capacity"
	SlowPod             FaultType = "slow-pod"
	NeverReadyPod       FaultType = "never-ready-pod"
	CrashingPod         FaultType = "crashing-pod"
	FailedPull          FaultType = "failed-pull"
	APIError            FaultType = "api-error"
	APIConflict         FaultType = "api-conflict"
	APIOutage           FaultType = "api-outage"
	LostReply           FaultType = "lost-reply"
	StaleCache          FaultType = "stale-cache"
	Restart             FaultType = "restart"
	SlowOperator        FaultType = "slow-operator"
	DegradedOperator    FaultType = "degraded-operator"
	UnavailableOperator FaultType = "unavailable-operator"
	NotUpgradeable      FaultType = "not-upgradeable"
)
