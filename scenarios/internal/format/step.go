package format

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/faults"
)

// Step is one action, taken after the step before it. It first waits for what
// it names of afterUpdate, at, when, afterRequest and after, in that order.
type Step struct {
	// AfterUpdate waits until the last update requested has completed.
	AfterUpdate bool `json:"afterUpdate,omitempty"`
	// At waits until that long after the cluster was set up, or after the
	// install if one came before.
	At duration.Duration `json:"at,omitempty"`
	// When waits for a condition, in CEL.
	When string `json:"when,omitempty"`
	// AfterRequest waits for an API request.
	AfterRequest *RequestMatch `json:"afterRequest,omitempty"`
	// AtLatest gives up waiting for when and afterRequest, and takes the step
	// all the same. Without it, a step that is never taken fails the run.
	AtLatest duration.Duration `json:"atLatest,omitempty"`
	// After waits that long.
	After duration.Duration `json:"after,omitempty"`

	// Install installs the release of that version or path, and waits for it.
	Install string `json:"install,omitempty"`
	// Update requests the release of that version or path, and does not wait.
	// During another update, it changes the target.
	Update string `json:"update,omitempty"`
	// Force makes the update go ahead whatever the preconditions say.
	Force bool `json:"force,omitempty"`
	// Rollback has Helm go back to the revision before its last, once it has finished.
	Rollback bool `json:"rollback,omitempty"`
	// Kubernetes takes the control plane to that version.
	Kubernetes string `json:"kubernetes,omitempty"`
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
	Fault *faults.Fault `json:"fault,omitempty"`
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

// Updates reports whether a step asks for an update of the release, the control plane or the nodes.
func Updates(step Step) bool { return step.Update != "" || step.Kubernetes != "" || step.UpdateNodes }
