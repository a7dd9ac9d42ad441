package apiserver

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Effect is what a fault does to a request.
type Effect int

// The effects, which package cluster documents.
const (
	InternalError Effect = iota
	Conflict
	Outage
	LostReply
)

// read stands for a get or a list.
const read kube.Verb = "read"

// Fault fails the requests that match it. Empty fields match all.
type Fault struct {
	Actor, Kind string
	Verbs       []kube.Verb
	Effect      Effect
	Chance      float64
}

// Inject starts a fault, and returns the function that ends it.
func (s *Server) Inject(fault Fault) (heal func()) {
	s.faults = append(s.faults, &fault)
	return func() { s.faults = slices.DeleteFunc(s.faults, func(other *Fault) bool { return other == &fault }) }
}

// strike returns the oldest fault that hits a request, or nil.
func (s *Server) strike(actor *sim.Actor, kind string, verb kube.Verb) *Fault {
	for _, fault := range s.faults {
		if fault.matches(actor.Name(), kind, verb) && (fault.Chance == 0 || s.kernel.Rand("api-server/faults").Float64() < fault.Chance) {
			return fault
		}
	}
	return nil
}

func (f *Fault) matches(actor, kind string, verb kube.Verb) bool {
	switch {
	case f.Actor != "" && f.Actor != actor, f.Kind != "" && f.Kind != kind:
		return false
	case len(f.Verbs) > 0:
		return slices.Contains(f.Verbs, verb)
	}
	return verb != read || f.Effect == Outage
}

func (f *Fault) refusal(kind *kinds.Kind, name string) error {
	switch f.Effect {
	case Conflict:
		var resource schema.GroupResource
		if kind != nil {
			resource = kind.GroupResource()
		}
		return apierrors.NewConflict(resource, name, errors.New("the object has been modified (injected fault)"))
	case Outage:
		return apierrors.NewServiceUnavailable("the server is currently unable to handle the request (injected fault)")
	case LostReply:
		return apierrors.NewTimeoutError("request did not complete within the allotted timeout (injected fault)", 0)
	default:
		return apierrors.NewInternalError(errors.New("etcdserver: request timed out (injected fault)"))
	}
}
