package apiserver

import (
	"net/http"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// adopt enters a change that a real server has already made, so nothing can refuse it.
func (s *Server) adopt(actor *sim.Actor, request kube.Request, change kube.Change) {
	id := s.kernel.Record(sim.Event{
		Actor: actor.Name(), Verb: string(request.Verb), Key: kube.KeyOf(change.Latest()), Code: http.StatusOK, Note: request.Note,
	})
	changes := []kube.Change{change}
	s.commit(changes, id)
	for _, observe := range s.observers {
		observe(kube.Exchange{Request: request, Event: s.kernel.Trace().Event(id), Before: change.Old, Changes: changes})
	}
}

// fail ends the run, which then says nothing about what it tested.
func (s *Server) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
	s.kernel.Halt()
}
