// Package invariant is what one needs to write an invariant and read its findings.
//
// An invariant is started when the update is about to be requested. It watches
// the cluster through its [Judge], says which subjects it checked, and reports
// what is wrong. It must not change the cluster, and must be deterministic.
package invariant

import (
	"encoding/json"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Invariant is a rule that a run is judged by.
type Invariant struct {
	Name string
	// Start is called once for each run. State that it makes is that run's.
	Start func(Judge)
}

// Judge is one invariant's access to one run. Methods may be added.
type Judge interface {
	// View reads and watches the cluster, without lag.
	View() kube.View
	// OnRequest calls handle after each write request, refused ones too.
	OnRequest(handle func(kube.Exchange))
	// AtEnd calls check when the run is over.
	AtEnd(check func())
	// Checked counts a subject. An invariant that counts none was not exercised.
	Checked(subject string)
	// Violate reports a violation that begins now, caused by the write that is
	// being watched. It lasts until over is called, or else to the end of the run.
	Violate(subject, message, advice string) (over func())
	// Warn reports something that fails a run only if that is strict.
	Warn(subject, message string)
}

// Outcome is how an update ended.
type Outcome string

// The outcomes.
const (
	// Completed means that the release was applied and every unpaused pool updated.
	Completed Outcome = "Completed"
	// Blocked means that a precondition refused the update.
	Blocked Outcome = "Blocked"
	// Stuck means that there was no progress for two virtual hours.
	Stuck Outcome = "Stuck"
	// Crashed means that a component panicked, or spun without time passing.
	Crashed Outcome = "Crashed"
)

// Finding is a violation or a warning. Times are virtual seconds.
type Finding struct {
	// Invariant is the name of the invariant or check, or the kind of warning.
	Invariant string `json:"invariant"`
	// Subject is Kind/namespace/name of the topmost workload or other object.
	Subject string  `json:"subject"`
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Message string  `json:"message"`
	// Node is the node whose drain, reboot or loss this is about, if any.
	Node string `json:"node,omitempty"`
	// Fields are the paths of the subject's fields that this is about, if any.
	Fields []string `json:"fields,omitempty"`
	// Outage is set if a workload had too few ready pods from From to To.
	Outage *Outage `json:"outage,omitempty"`
	// Cause is what led to the finding, oldest first, one trace event a line.
	Cause []string `json:"cause,omitempty"`
	// Events has the trace's ID for each line of Cause.
	Events []sim.EventID `json:"events,omitempty"`
	Advice string        `json:"advice,omitempty"`
	// Fix is the advice as changes to objects, where it can be put so.
	Fix *Fix `json:"fix,omitempty"`
	// Allowed is set if the run was told to accept this finding.
	Allowed bool `json:"allowed,omitempty"`
	// Known is set if it was accepted because an earlier run had it too.
	Known bool `json:"known,omitempty"`
	// Expected is set if the scenario declares this finding.
	Expected bool `json:"expected,omitempty"`
}

// Outage is a time in which a workload had too few ready pods.
type Outage struct {
	Replicas    int `json:"replicas"`
	FewestReady int `json:"fewestReady"`
	// Why gives the reason in a few words.
	Why string `json:"why"`
}

// Fix is a set of edits that should remove a finding.
type Fix struct {
	Edits []Edit `json:"edits"`
	// Trial is what the same run gave with the edits made, if that was tried.
	Trial *Trial `json:"trial,omitempty"`
}

// Edit changes one object. It has exactly one of Patch, Create and Delete.
type Edit struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Patch is a JSON merge patch.
	Patch json.RawMessage `json:"patch,omitempty"`
	// Create is a whole manifest.
	Create json.RawMessage `json:"create,omitempty"`
	Delete bool            `json:"delete,omitempty"`
}

// Trial is the result of a run with a fix applied.
type Trial struct {
	// Cures is set if the finding was gone.
	Cures bool `json:"cures"`
	// Passes is set if the run completed with no violation at all.
	Passes bool `json:"passes"`
	// WithOthers is set if the fixes of other findings were applied too.
	WithOthers bool `json:"withOthers,omitempty"`
}

// Workload is how one workload fared from the start of the update.
type Workload struct {
	Subject     string `json:"subject"`
	Replicas    int    `json:"replicas"`
	FewestReady int    `json:"fewestReady"`
	// DownSeconds is for how long it had no ready pod.
	DownSeconds float64 `json:"downSeconds"`
	// Waits has each distinct scheduler message and eviction refusal that its pods met.
	Waits []string `json:"waits"`
}
