package scenarios

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/api"
)

// Step is one action, taken after the step before it. It first waits for what
// it names of afterUpdate, at, when, afterRequest and after, in that order.
type Step struct {
	// AfterUpdate waits until the last update requested has completed.
	AfterUpdate bool `json:"afterUpdate,omitempty"`
	// At waits until that long after the cluster was set up, or after the
	// install if one came before.
	At Duration `json:"at,omitempty"`
	// When waits for a condition, in CEL.
	When string `json:"when,omitempty"`
	// AfterRequest waits for an API request.
	AfterRequest *RequestMatch `json:"afterRequest,omitempty"`
	// AtLatest gives up waiting for when and afterRequest, and takes the step
	// all the same. Without it, a step that is never taken fails the run.
	AtLatest Duration `json:"atLatest,omitempty"`
	// After waits that long.
	After Duration `json:"after,omitempty"`

	// Install installs the release of that version or path, and waits for it.
	Install string `json:"install,omitempty"`
	// Update requests the release of that version or path, and does not wait.
	// During another update, it changes the target.
	Update string `json:"update,omitempty"`
	// Force makes the update go ahead whatever the preconditions say.
	Force bool `json:"force,omitempty"`
	// UpdateNodes updates the nodes and nothing else.
	UpdateNodes bool `json:"updateNodes,omitempty"`
	// Overrides sets the ClusterVersion's overrides. An empty list removes them.
	Overrides *[]api.Override `json:"overrides,omitempty"`
	// Pause pauses the pool of that name.
	Pause string `json:"pause,omitempty"`
	// Unpause resumes the pool of that name.
	Unpause string `json:"unpause,omitempty"`
	// Cordon makes the node of that name unschedulable.
	Cordon string `json:"cordon,omitempty"`
	// Uncordon makes the node of that name schedulable.
	Uncordon string `json:"uncordon,omitempty"`
	// Apply creates objects, or replaces those that exist.
	Apply []*unstructured.Unstructured `json:"apply,omitempty"`
	// Patch edits an object in the cluster.
	Patch *Patch `json:"patch,omitempty"`
	// Delete deletes an object, named Kind/namespace/name or Kind/name.
	Delete string `json:"delete,omitempty"`
	// Fault starts a fault, and does not wait for it to heal.
	Fault *Fault `json:"fault,omitempty"`
}

// RequestMatch picks a write request. What it leaves out matches anything.
type RequestMatch struct {
	Actor string `json:"actor,omitempty"`
	Verb  string `json:"verb,omitempty"`
	Kind  string `json:"kind,omitempty"`
	// Count is which of the matching requests to wait for. The default is 1.
	Count int `json:"count,omitempty"`
}

// Patch is an administrator's edit of an object.
type Patch struct {
	// Object is Kind/namespace/name, or Kind/name.
	Object string `json:"object"`
	// With is a strategic merge patch, or for a custom resource a merge patch.
	With json.RawMessage `json:"with"`
	// Status sends the patch to the status subresource.
	Status bool `json:"status,omitempty"`
}

// Fault is something that goes wrong. Its type says which other fields it has.
type Fault struct {
	Type FaultType `json:"type"`
	// Node is the node that crashes, or whose reboots go wrong (default: all).
	Node string `json:"node,omitempty"`
	// Namespace limits a pod fault to a namespace.
	Namespace string `json:"namespace,omitempty"`
	// Labels limits a pod fault to the pods that have them.
	Labels map[string]string `json:"labels,omitempty"`
	// Image limits a pod fault to the pods that use it.
	Image string `json:"image,omitempty"`
	// Actor is the component that restarts, whose cache is stale, or whose
	// requests fail (default: all).
	Actor string `json:"actor,omitempty"`
	// Kind limits an API fault or a stale cache to one kind of object.
	Kind string `json:"kind,omitempty"`
	// Verbs limits an API fault to those requests.
	Verbs []string `json:"verbs,omitempty"`
	// Percent is the share of requests that fail. The default is 100.
	Percent int `json:"percent,omitempty"`
	// Operator is the ClusterOperator that is slow or unwell.
	Operator string `json:"operator,omitempty"`
	// Reason is that of the operator's condition.
	Reason string `json:"reason,omitempty"`
	// Message is that of the operator's condition.
	Message string `json:"message,omitempty"`
	// Delay is how much slower, or how far behind, something is.
	Delay Duration `json:"delay,omitempty"`
	// For is how long the fault lasts. Without it the fault never heals, except
	// that a restart is then immediate.
	For Duration `json:"for,omitempty"`
}

// FaultType is a kind of fault.
type FaultType string

// The kinds of fault.
const (
	NodeCrash           FaultType = "node-crash"
	SlowReboot          FaultType = "slow-reboot"
	FailedReboot        FaultType = "failed-reboot"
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
