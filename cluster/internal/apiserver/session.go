package apiserver

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	builtin "github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/sim"
)

// Session is the server as one actor meets it.
type Session struct {
	Actor *sim.Actor
	User  backend.User
	// Agent is the field manager of writes that name none. The default is the actor's name.
	Agent string
	// HandsOver is set for a component, which never looks again at an object that it has sent.
	HandsOver bool
	server    *Server
}

// As returns an actor's session.
func (s *Server) As(actor *sim.Actor) Session { return Session{Actor: actor, server: s} }

// Kinds is what the server serves.
func (s Session) Kinds() *kinds.Catalog { return &s.server.kinds }

// Kubernetes is the version that the server runs.
func (s Session) Kubernetes() builtin.Version { return s.server.kubernetes }

// View reads the store itself.
func (s Session) View() kube.View { return s.server.view }

// Revision is the resource version of the cluster's latest change.
func (s Session) Revision() int64 { return s.server.version }

// Since returns a kind's changes after a revision, unless some are forgotten.
func (s Session) Since(kind schema.GroupKind, revision int64) (changes []kube.Change, complete bool) {
	return s.server.store.Since(kind, revision)
}

// Write sends a request down the write path, and returns the stored object.
func (s Session) Write(request kube.Request) (kube.Object, error) {
	return s.server.write(s, request)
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

// Convertible is [Server.Convertible].
func (s Session) Convertible(served *kinds.Kind, stored kube.Object) error {
	return s.server.Convertible(served, stored)
}
