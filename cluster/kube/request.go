package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/sim"
)

// Verb is what a request does. It is also the verb of its trace event.
type Verb string

// The verbs of writes. Reads are not traced.
const (
	Create       Verb = "create"
	Update       Verb = "update"
	UpdateStatus Verb = "update-status"
	Patch        Verb = "patch"
	PatchStatus  Verb = "patch-status"
	Delete       Verb = "delete"
	Evict        Verb = "evict"
	Bind         Verb = "bind"
	// Finalize updates the finalizers in a namespace's spec.
	Finalize Verb = "finalize"
	// Restore puts in an object that existed before the run, with the status,
	// UID, generation, timestamps and addresses that it has.
	Restore Verb = "restore"
)

// Request is a write to the API server.
type Request struct {
	Verb            Verb
	Kind            schema.GroupKind
	Namespace, Name string
	// Version is the kind's API version. The default is the object's, or else the preferred one.
	Version string
	// Object is the body of a create, update, finalize or restore.
	Object Object
	// Patch is the body of a patch. A server-side apply is a patch too, which
	// creates its object if there is none.
	Patch     []byte
	PatchType types.PatchType
	// Subresource is "scale" for a patch that stands for a write to that.
	Subresource string
	// FieldManager owns what the request sets. An apply needs one, and with Force
	// takes fields from other managers. An object shows its managed fields from
	// the first request that names a manager.
	FieldManager string
	Force        bool
	// Strict refuses the fields of an unstructured body, or of a patch, that the kind does not have.
	Strict bool
	// DryRun has the request answered, but not stored, traced or observed.
	DryRun bool
	// DeleteOptions apply to a delete or an eviction.
	DeleteOptions metav1.DeleteOptions
	// Node is where a bind puts the pod.
	Node string
	// Note goes into the trace, to say why the write was made.
	Note string
}

// IsApply reports whether the request is a server-side apply.
func (r *Request) IsApply() bool {
	return r.PatchType == types.ApplyYAMLPatchType && (r.Verb == Patch || r.Verb == PatchStatus)
}

// Exchange is a request and what came of it.
type Exchange struct {
	Request
	// Event has the actor, the time and the status code.
	Event sim.Event
	// Before is the stored object that the request met, or nil.
	Before Object
	// Changes is empty if the request was refused or changed nothing.
	Changes []Change
	// Err is what the client was told. An injected fault can set it although
	// the write took effect.
	Err error
	// Injected is set if a fault made the request fail.
	Injected bool
}
