package apiserver

import (
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

func (s *Server) followConversion(change kube.Change) {
	name, conversion := change.Latest().GetName(), objects.Map(objects.Content(change.New), "spec", "conversion")
	delete(s.webhooks.conversion, name)
	var service admissionv1.ServiceReference
	given := objects.Map(conversion, "webhook", "clientConfig", "service")
	if conversion["strategy"] != "Webhook" || given == nil || convert.Into(given, &service) != nil {
		return
	}
	if s.webhooks.conversion == nil {
		s.webhooks.conversion = map[string]*admissionv1.ServiceReference{}
	}
	s.webhooks.conversion[name] = &service
}

// Convertible refuses to serve a stored object in another version than it was
// written in, while the webhook that converts its kind is down. What a webhook
// that is up would answer is unknown: the object keeps its fields.
func (s *Server) Convertible(served *kinds.Kind, stored kube.Object) error {
	if len(s.webhooks.conversion) == 0 || stored == nil {
		return nil
	}
	return s.convert(served, stored.GetObjectKind().GroupVersionKind().Version, served.Version)
}

// convertWrite checks both ends of a write: it reads the object, and stores it in the storage version.
func (s *Server) convertWrite(r *backend.Request) error {
	if len(s.webhooks.conversion) == 0 {
		return nil
	}
	if r.Verb != kube.Create {
		if err := s.Convertible(r.Served, r.Before); err != nil || r.Verb == kube.Delete {
			return err
		}
	}
	return s.convert(r.Served, r.Served.Version, r.Served.Stored)
}

func (s *Server) convert(kind *kinds.Kind, from, to string) error {
	if from == to {
		return nil
	}
	service := s.webhooks.conversion[kind.Definition]
	problem := s.unreachable(service)
	if problem == "" {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
		Message: fmt.Sprintf("conversion webhook for %s failed: %s: %s", kind.GroupKind().WithVersion(from), post(service, 30), problem),
	}}
}
