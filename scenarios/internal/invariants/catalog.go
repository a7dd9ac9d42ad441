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
	KeepsData          = "keeps-data"
	KeepsReferences    = "keeps-references"
	VersionSkew        = "version-skew"
	Permitted          = "permitted"
	PoolRules          = "pool-rules"
	FollowsRules       = "follows-rules"
)

// Invariant describes one that is built in.
type Invariant struct {
	Name, Summary string
	// Topic says what it is about, in a word or two.
	Topic string
	// Optional is set if only some kinds of run have it.
	Optional bool
}

// Catalog lists the built-in invariants, in the order of their findings.
func Catalog() []Invariant {
	return []Invariant{
		{Name: UniquePortNames, Topic: "port names", Summary: "No pod or pod template has two ports of one name."},
		{Name: ServiceTargets, Topic: "Service ports", Summary: "Each Service port reaches what a fresh install would give it, and none loses its pods."},
		{Name: Available, Topic: "availability", Summary: "A workload with two or more replicas always has one ready."},
		{Name: Recovers, Topic: "recovery", Summary: "Each workload that was whole at the start is whole at the end."},
		{Name: BudgetRespected, Topic: "disruption budgets", Summary: "No eviction, preemption or planned reboot takes a workload below its disruption budget."},
		{Name: BlockedNeverStarts, Topic: "refusals", Summary: "An update that must be refused is not accepted, and nothing of it is written."},
		{Name: Ordered, Topic: "order of manifests", Summary: "No manifest is written before those of earlier run levels are done."},
		{Name: UpdateFinishes, Topic: "completion", Summary: "An update that nothing forbids is accepted and completes, once faults have healed."},
		{Name: Converges, Topic: "final objects", Summary: "The release's objects end as a fresh install would make them."},
		{Name: Quiescent, Topic: "coming to rest", Summary: "Once settled, nothing changes and no write is repeated to no effect."},
		{Name: HonestStatus, Topic: "status", Summary: "Status reports completion only when true, a wait as a wait, and a failure with its cause."},
		{Name: NoCrash, Topic: "crashes", Summary: "No component panics, or spins without time passing."},
		{Name: PoolRules, Topic: "rules of pools", Optional: true, Summary: "A MachineConfigPool updates no node while it is paused or full, and reboots none under pods that it evicted."},
		{Name: KeepsData, Topic: "stored data", Optional: true, Summary: "Helm or kubectl deletes no claim, and no definition, together with its data."},
		{Name: KeepsReferences, Topic: "references", Optional: true, Summary: "No pod names a Secret, ConfigMap, key or account that Helm or kubectl removed."},
		{Name: VersionSkew, Topic: "version skew", Optional: true, Summary: "A new Kubernetes version keeps the skew rules, and removes no API that is still used."},
		{Name: Permitted, Topic: "permissions", Optional: true, Summary: "RBAC does not keep refusing a guest that runs as a ServiceAccount."},
		{Name: FollowsRules, Topic: "rules of the orchestrator", Optional: true, Summary: "upsim's own orchestrator and node pools keep every rule of their manual."},
	}
}

// The kinds of warning that are not named after an invariant.
const (
	// NotChecked makes a run inconclusive.
	NotChecked    = "not-checked"
	NotModelled   = "not-modelled"
	Assumed       = "assumed"
	BadInput      = "input"
	APIOutage     = "api-outage"
	Drift         = "drift"
	LostPod       = "lost-pod"
	PausedPool    = "paused-pool"
	ForcedDrain   = "forced-drain"
	LostData      = "lost-data"
	Traffic       = "traffic"
	InvalidObject = "invalid-object"
	Guest         = "guest"
)

// WarningKinds lists them.
func WarningKinds() []string {
	return []string{NotChecked, NotModelled, Assumed, BadInput, APIOutage, Drift, LostPod, PausedPool, ForcedDrain, LostData, Traffic, InvalidObject, Guest}
}
