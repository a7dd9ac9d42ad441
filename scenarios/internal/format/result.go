package format

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Verdict sums a run up.
type Verdict string

// The verdicts.
const (
	// Passed means that the run was as expected.
	Passed Verdict = "Passed"
	// Failed means that it was not.
	Failed Verdict = "Failed"
	// Inconclusive means that it was as expected, but that something which
	// could change the answer is missing from the input or the model.
	Inconclusive Verdict = "Inconclusive"
)

// Result is what came of one run. Times are virtual seconds since the empty
// cluster was made.
type Result struct {
	Scenario string   `json:"scenario"`
	Variant  string   `json:"variant"`
	Seed     uint64   `json:"seed"`
	Backend  string   `json:"backend"`
	Defects  []string `json:"defects,omitempty"`
	About    About    `json:"about,omitzero"`
	// From and To are the versions of the update, where there are any.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	// Updater and NodeStrategy name what applied the releases and updated the nodes, where anything did.
	Updater      string `json:"updater,omitempty"`
	NodeStrategy string `json:"nodeStrategy,omitempty"`
	// NodePools says how each pool of nodes was updated.
	NodePools []NodePool `json:"nodePools,omitempty"`
	// Strict is set if warnings failed the run.
	Strict bool `json:"strict,omitempty"`

	Verdict Verdict           `json:"verdict"`
	Outcome invariant.Outcome `json:"outcome"`
	// Reason is the cluster's account of an outcome other than Completed.
	Reason     string `json:"reason,omitempty"`
	AsExpected bool   `json:"asExpected"`
	// Surprises says in what the run was not as expected. Last comes one for each
	// violation that is not accepted and, if the run is strict, for each such warning.
	Surprises []string `json:"surprises,omitempty"`
	// Unmet are those of the surprises that are about something expected which did not happen.
	Unmet []string `json:"unmet,omitempty"`

	// StartSeconds is when the update was first requested.
	StartSeconds float64 `json:"startSeconds"`
	// OutcomeSeconds is when the outcome was reached.
	OutcomeSeconds float64 `json:"outcomeSeconds"`
	VirtualSeconds float64 `json:"virtualSeconds"`
	TraceDigest    string  `json:"traceDigest"`

	Violations []invariant.Finding `json:"violations"`
	Warnings   []invariant.Finding `json:"warnings"`
	// Checked counts the subjects of each invariant. Zero means not exercised.
	Checked   map[string]int       `json:"checked"`
	Workloads []invariant.Workload `json:"workloads"`
	Nodes     NodeCounts           `json:"nodes"`
	// Prospects says which updates a dump's ClusterVersion would accept.
	Prospects []Prospect `json:"prospects,omitempty"`
	// UnusedAllow has the allow entries that matched nothing.
	UnusedAllow []string `json:"unusedAllow,omitempty"`
	// Replay is the shell command that repeats the run. It is empty for a
	// scenario that was built in Go.
	Replay string `json:"replay,omitempty"`

	// Trace is all that happened. It is not saved with the result.
	Trace *sim.Trace `json:"-"`
	// Objects is the cluster at the end. It is not saved with the result.
	Objects []kube.Object `json:"-"`
}

// NodeCounts says how far the update of nodes got.
type NodeCounts struct {
	Total    int `json:"total"`
	Drained  int `json:"drained"`
	Rebooted int `json:"rebooted"`
	Replaced int `json:"replaced"`
}

// Prospect says whether an update would be accepted.
type Prospect struct {
	// Update is "patch" or "minor".
	Update   string `json:"update"`
	Version  string `json:"version"`
	Accepted bool   `json:"accepted"`
	// HeldBy says who refuses it, and why.
	HeldBy []string `json:"heldBy,omitempty"`
}
