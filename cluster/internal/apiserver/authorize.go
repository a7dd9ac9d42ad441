package apiserver

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// Authorize refuses what RBAC does not allow the session's user, and puts that in the trace.
func (s Session) Authorize(request authorizer.AttributesRecord, kind string) error {
	if admission.Permitted(s.server.view, s.User, request) {
		return nil
	}
	resource, scope := strings.TrimSuffix(request.Resource+"/"+request.Subresource, "/"), "at the cluster scope"
	if request.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", request.Namespace)
	}
	err := apierrors.NewForbidden(schema.GroupResource{Group: request.APIGroup, Resource: request.Resource}, request.Name,
		fmt.Errorf("User %q cannot %s resource %q in API group %q %s", s.User.Name, request.Verb, resource, request.APIGroup, scope)) //nolint:staticcheck // The server's words.
	s.server.kernel.Step()
	s.server.kernel.Record(sim.Event{
		Actor: s.Actor.Name(), Verb: verbs.Forbidden, Note: err.Error(),
		Key: sim.Key{Group: request.APIGroup, Kind: kind, Namespace: request.Namespace, Name: request.Name},
	})
	return err
}

// checkEscalation refuses a role or a binding by which a ServiceAccount would hand out more than it has.
func (s *Server) checkEscalation(request *backend.Request) error {
	if request.User.Name == "" || request.Kind.Group != rbacv1.GroupName {
		return nil
	}
	object, err := memory.Submitted(admission.Review{State: &backend.State{View: s.view, Kinds: &s.kinds}, Request: request})
	// What cannot be read is for the back end to refuse, and a change of metadata grants nothing.
	if err != nil || object == nil || request.Before != nil && objects.SameBody(object, request.Before) || !admission.Escalates(s.view, request.User, object) {
		return nil //nolint:nilerr
	}
	refusal := apierrors.NewForbidden(request.Served.GroupResource(), request.Name,
		fmt.Errorf("user %q is attempting to grant RBAC permissions not currently held", request.User.Name))
	s.kernel.Record(sim.Event{Verb: verbs.Forbidden, Key: keyOf(request), Note: refusal.Error()})
	return refusal
}
