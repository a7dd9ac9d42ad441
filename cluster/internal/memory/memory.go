// Package memory decides requests by the rules of a Kubernetes 1.34 API server,
// without one. The conformance tests of package live hold it to the real thing.
//
// Nothing here writes to a request's object or a stored one. Each step works on
// a shallow copy, and replaces the slices and maps that it changes. Only a status
// that a component has handed over is stored with no copy.
package memory

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/kube"
)

// Backend is the default back end.
type Backend struct{}

// Name implements [backend.Backend].
func (Backend) Name() string { return "memory" }

// Open implements [backend.Backend].
func (Backend) Open(state backend.State) (backend.Decider, error) {
	return &decider{state, admission.FollowPolicies(state.View)}, nil
}

type decider struct {
	backend.State
	policies *admission.Policies
}

func (*decider) Close() error { return nil }

func (d *decider) Decide(r *backend.Request) ([]kube.Change, error) {
	switch r.Verb {
	case kube.Create:
		return d.create(r)
	case kube.Restore:
		return d.restore(r)
	case kube.Delete:
		return d.delete(r)
	case kube.Evict:
		return d.evict(r)
	case kube.Bind:
		return d.bind(r)
	case kube.Patch, kube.PatchStatus:
		return d.patch(r)
	default:
		return d.update(r, r.Object)
	}
}

func changed(r *backend.Request, next kube.Object) []kube.Change {
	return []kube.Change{{Kind: r.Kind, Old: r.Before, New: next}}
}

func notFound(r *backend.Request) error {
	return apierrors.NewNotFound(r.Served.GroupResource(), r.Name)
}

func conflict(r *backend.Request, format string, values ...any) error {
	return apierrors.NewConflict(r.Served.GroupResource(), r.Name, fmt.Errorf(format, values...))
}

func forbidden(r *backend.Request, format string, values ...any) error {
	return apierrors.NewForbidden(r.Served.GroupResource(), r.Name, fmt.Errorf(format, values...))
}

// bareError is how the server reports an error that has no status of its own.
func bareError(message string) error {
	err := apierrors.NewInternalError(errors.New(message))
	err.ErrStatus.Reason, err.ErrStatus.Message, err.ErrStatus.Details = metav1.StatusReasonUnknown, message, nil
	return err
}

// checkNamespace refuses a request in a missing namespace, and one that adds
// to a terminating namespace.
func (d *decider) checkNamespace(r *backend.Request, adds bool) error {
	if r.Namespace == "" {
		return nil
	}
	namespace := kube.Namespaces.Get(d.View, "", r.Namespace)
	if namespace == nil {
		return apierrors.NewNotFound(corev1.Resource("namespaces"), r.Namespace)
	}
	if !adds || namespace.Status.Phase != corev1.NamespaceTerminating {
		return nil
	}
	err := apierrors.NewForbidden(r.Served.GroupResource(), r.Name,
		fmt.Errorf("unable to create new content in namespace %s because it is being terminated", r.Namespace))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace",
		Message: fmt.Sprintf("namespace %s is being terminated", r.Namespace),
	}}
	return err
}
