package apiserver

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Session is the server as one actor meets it.
type Session struct {
	Actor  *sim.Actor
	server *Server
}

// As returns an actor's session.
func (s *Server) As(actor *sim.Actor) Session { return Session{actor, s} }

// Kinds is what the server serves.
func (s Session) Kinds() *kinds.Catalog { return &s.server.kinds }

// Write sends a request down the write path, and returns the stored object.
func (s Session) Write(request kube.Request) (kube.Object, error) {
	return s.server.write(s.Actor, request)
}

// Read returns the current object, whatever the actor's view has.
func (s Session) Read(key sim.Key) (kube.Object, error) {
	kind, err := s.Kinds().ByKind(schema.GroupVersionKind{Group: key.Group, Kind: key.Kind})
	if err != nil {
		return nil, err
	}
	return s.Get(s.server.view, kind, key.Namespace, key.Name)
}

// Get reads one object from a view, if the server answers.
func (s Session) Get(view kube.View, kind *kinds.Kind, namespace, name string) (kube.Object, error) {
	if err := s.AdmitRead(kind); err != nil {
		return nil, err
	}
	if !kind.Is(kinds.Namespaced) {
		namespace = ""
	}
	if object := view.Get(kind.GroupKind(), namespace, name); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(kind.GroupResource(), name)
}

// AdmitRead counts a read, and refuses it during an outage.
func (s Session) AdmitRead(kind *kinds.Kind) error {
	s.server.kernel.Step()
	if !s.Actor.Alive() {
		return errKilled(s.Actor)
	}
	if fault := s.server.strike(s.Actor, kind.Kind, read); fault != nil {
		return fault.refusal(kind, "")
	}
	return nil
}

// errKilled refuses a dead process. Its request was never sent, so it leaves no trace.
func errKilled(actor *sim.Actor) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf("the process %s has been stopped", actor.Name()))
}
