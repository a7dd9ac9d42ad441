package invariants

// Entry describes one invariant.
type Entry struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// The kinds of warning that are not named after an invariant.
const (
	driftWarning      = "drift"
	pausedPoolWarning = "paused-pool"
	lostPodWarning    = "lost-pod"
)

var builtIn = []struct {
	Entry
	start func(*judge)
}{
	{Entry{"unique-port-names", "No pod or pod template has two ports of one name."}, uniquePortNames},
	{Entry{"service-targets", "Each Service port reaches what a fresh install would give it, and none loses its pods."}, serviceTargets},
	{Entry{"available", "A workload with two or more replicas always has one ready."}, available},
	{Entry{"recovers", "Each workload that was whole at the start is whole at the end."}, recovers},
	{Entry{"budget-respected", "No eviction, preemption or planned reboot takes a workload below its disruption budget."}, budgetRespected},
	{Entry{"blocked-never-starts", "An update that must be refused is not accepted, and nothing of it is written."}, blockedNeverStarts},
	{Entry{"ordered", "No manifest is written before those of earlier run levels are done."}, ordered},
	{Entry{"update-finishes", "An update that nothing forbids is accepted and completes, once faults have healed."}, updateFinishes},
	{Entry{"converges", "The release's objects end as a fresh install would make them."}, converges},
	{Entry{"quiescent", "Once settled, nothing changes and no write is repeated to no effect."}, quiescent},
	{Entry{"honest-status", "Status reports completion only when true, a wait as a wait, and a failure with its cause."}, honestStatus},
	{Entry{"no-crash", "No component panics, or spins without time passing."}, noCrash},
}

// Catalog lists the built-in invariants.
func Catalog() []Entry {
	entries := make([]Entry, len(builtIn))
	for i, b := range builtIn {
		entries[i] = b.Entry
	}
	return entries
}

// NotChecked is the kind of warning that makes a run inconclusive.
const NotChecked = "not-checked"

// WarningKinds lists the kinds of warning that are raised besides those named
// after an invariant.
func WarningKinds() []string { return []string{driftWarning, lostPodWarning, pausedPoolWarning} }
