package apiserver

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/upsim/upsim/cluster/internal/admission"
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
