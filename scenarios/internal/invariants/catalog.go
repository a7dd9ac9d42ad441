package invariants

// The built-in invariants.
const (
	UniquePortNames    = "unique-port-names"
	ServiceTargets     = "service-targets"
	Available          = "available"
	Recovers           = "recovers"
	BudgetRespected    = "budget-respected"
	BlockedNeverStarts = "blocked-never-starts"
	Ordered            = "ordered"
	UpdateFinishes     = "update-finishes"
	Converges          = "converges"
	Quiescent          = "quiescent"
	HonestStatus       = "honest-status"
	NoCrash            = "no-crash"
)

// Invariant describes one that is built in.
type Invariant struct{ Name, Summary string }

// Catalog lists the built-in invariants, in the order of their findings.
func Catalog() []Invariant {
	return []Invariant{
		{UniquePortNames, "No pod or pod template has two ports of one name."},
		{ServiceTargets, "Each Service port reaches what a fresh install would give it, and none loses its pods."},
		{Available, "A workload with two or more replicas always has one ready."},
		{Recovers, "Each workload that was whole at the start is whole at the end."},
		{BudgetRespected, "No eviction, preemption or planned reboot takes a workload below its disruption budget."},
		{BlockedNeverStarts, "An update that must be refused is not accepted, and nothing of it is written."},
		{Ordered, "No manifest is written before those of earlier run levels are done."},
		{UpdateFinishes, "An update that nothing forbids is accepted and completes, once faults have healed."},
		{Converges, "The release's objects end as a fresh install would make them."},
		{Quiescent, "Once settled, nothing changes and no write is repeated to no effect."},
		{HonestStatus, "Status reports completion only when true, a wait as a wait, and a failure with its cause."},
		{NoCrash, "No component panics, or spins without time passing."},
	}
}

// The kinds of warning that are not named after an invariant.
const (
	// NotChecked makes a run inconclusive.
	NotChecked  = "not-checked"
	NotModelled = "not-modelled"
	Assumed     = "assumed"
	BadInput    = "input"
	APIOutage   = "api-outage"
	Drift       = "drift"
	LostPod     = "lost-pod"
	PausedPool  = "paused-pool"
)

// WarningKinds lists them.
func WarningKinds() []string {
	return []string{NotChecked, NotModelled, Assumed, BadInput, APIOutage, Drift, LostPod, PausedPool}
}
