// Package apiserver is the path that every write takes: injected faults,
// webhooks, the back end's decision, the trace, the store and observers. It
// holds what is the same on every back end.
package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/managers"
	"github.com/upsim/upsim/cluster/internal/store"
	"github.com/upsim/upsim/cluster/kube"
	builtin "github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/sim"
)

// Server is one cluster's API server.
type Server struct {
	kernel    *sim.Kernel
	store     *store.Store
	view      kube.View
	kinds     kinds.Catalog
	decider   backend.Decider
	managers  *managers.Tracker
	addresses addresses
	webhooks  webhooks
	faults    []*Fault
	observers []func(kube.Exchange)
	reviewers []func(*corev1.Pod) error
	mutators  []func(*corev1.Pod) *corev1.Pod

	// spare is the last request's memory, which the next one uses again.
	spare *backend.Request

	kubernetes  builtin.Version
	names, uids *rand.Rand
	// restored is a hash of the UIDs that came with restored objects.
	restored uint64
	version  int64
	failure  error
	closed   bool
}

// New opens a back end for an empty store.
func New(kernel *sim.Kernel, objects *store.Store, rules backend.Backend) (*Server, error) {
	s := &Server{
		kernel: kernel, store: objects, view: objects.View(kernel.NewActor("api-server")),
		names: kernel.Rand("api-server/names"), uids: kernel.Rand("api-server/uids"), managers: managers.NewTracker(),
	}
	// These come first, so that every other watcher finds them up to date.
	s.view.Watch(kube.CRDs, s.kinds.Follow)
	kube.Services.Watch(s.view, s.addresses.follow)

	var err error
	s.decider, err = rules.Open(backend.State{View: s.view, Kinds: &s.kinds, Addresses: &s.addresses, Adopt: s.adopt, Fail: s.fail})
	return s, err
}

// View reads the store itself.
func (s *Server) View() kube.View { return s.view }

// Kubernetes is the version that the server runs.
func (s *Server) Kubernetes() builtin.Version { return s.kubernetes }

// SetKubernetes changes that version, and with it the API versions that are served.
func (s *Server) SetKubernetes(version builtin.Version) {
	s.kubernetes = version
	s.kinds.SetRelease(version.Release)
}

// KeepNoPast stops the server from noting who wrote what, and which changes were the latest.
func (s *Server) KeepNoPast() {
	s.managers.Forgetful, s.store.Forgetful = true, true
}

// Observe adds a function to call after each write request.
func (s *Server) Observe(observe func(kube.Exchange)) { s.observers = append(s.observers, observe) }

// MutatePods adds a step to the admission of new pods.
func (s *Server) MutatePods(mutate func(*corev1.Pod) *corev1.Pod) {
	s.mutators = append(s.mutators, mutate)
}

// ReviewEvictions adds a step to the admission of evictions.
func (s *Server) ReviewEvictions(review func(*corev1.Pod) error) {
	s.reviewers = append(s.reviewers, review)
}

// Err is the back end's own failure, if it had one.
func (s *Server) Err() error { return s.failure }

// Close stops the back end. Later writes are refused.
func (s *Server) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	return s.decider.Close()
}

func (s *Server) write(from Session, submitted kube.Request) (kube.Object, error) {
	actor := from.Actor
	if submitted.Verb != kube.Restore { // a large dump is not a spin
		s.kernel.Step()
	}
	request := s.spare
	if s.spare = nil; request == nil {
		request = new(backend.Request)
	}
	defer func() { s.spare = request }()
	*request = backend.Request{Request: submitted, User: from.User, Manager: cmp.Or(submitted.FieldManager, from.Agent, actor.Name()), HandedOver: from.HandsOver}
	request.DryRun = request.DryRun || len(request.DeleteOptions.DryRun) > 0
	err := s.resolve(request)
	fault := s.strike(actor, request.Kind.Kind, request.Verb)
	var changes []kube.Change
	switch {
	case !actor.Alive():
		return nil, errKilled(actor)
	case fault != nil && fault.Effect != LostReply:
		err = fault.refusal(request.Served, request.Name)
	case err == nil:
		changes, err = s.decide(request)
	}
	if request.DryRun {
		return rehearsed(request, changes, err)
	}
	event := sim.Event{Actor: actor.Name(), Verb: string(request.Verb), Key: keyOf(request), Note: request.Note}
	event.Code = successCode(request)
	if err != nil {
		event.Code, event.Note = describe(err)
	} else if fault != nil {
		// The trace keeps the code of what happened, not of what the client heard.
		err = fault.refusal(request.Served, request.Name)
	}
	id := s.kernel.Record(event)
	s.commit(changes, id)
	exchange := kube.Exchange{
		Request: request.Request, Event: s.kernel.Trace().Event(id), Before: request.Before, Changes: changes, Err: err, Injected: fault != nil,
	}
	for _, observe := range s.observers {
		observe(exchange)
	}
	if err != nil {
		return nil, err
	}
	return reply(request, changes), nil
}

func (s *Server) decide(request *backend.Request) ([]kube.Change, error) {
	if s.managers.Forgetful && request.FieldManager != "" {
		s.fail(fmt.Errorf("%s names a field manager, in a cluster that was made for no outside clients", keyOf(request)))
	}
	if s.closed || s.failure != nil {
		return nil, apierrors.NewServiceUnavailable("the API server has stopped")
	}
	if r := request; r.Verb == kube.Restore && r.Namespace != "" && kube.Namespaces.Get(s.view, "", r.Namespace) == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("namespaces"), r.Namespace)
	}
	request.Now = metav1.NewTime(s.kernel.Now().Truncate(time.Second))
	return s.managers.Around(request, s.admit)
}

// admit takes any request but an apply through admission and the back end.
func (s *Server) admit(request *backend.Request) ([]kube.Change, error) {
	if err := s.checkEscalation(request); err != nil {
		return nil, err
	}
	if err := s.callWebhooks(request); err != nil {
		return nil, err
	}
	if pod, ok := request.Object.(*corev1.Pod); ok && request.Verb == kube.Create {
		for _, mutate := range s.mutators {
			pod = mutate(pod)
		}
		request.Object = pod
	}
	if pod, ok := request.Before.(*corev1.Pod); ok && request.Verb == kube.Evict {
		for _, review := range s.reviewers {
			if err := review(pod); err != nil {
				return nil, err
			}
		}
	}
	changes, err := s.ask(request)
	if err != nil {
		return nil, err
	}
	return s.withDefaultAccount(request, changes), nil
}

// ask has the back end decide a request.
func (s *Server) ask(request *backend.Request) ([]kube.Change, error) {
	if request.Object != nil && (request.Before == nil || request.Verb == kube.Create || request.Verb == kube.Restore) {
		request.UID = s.newUID()
	}
	if request.Verb == kube.Restore {
		s.avoidUID(request.Object.GetUID())
	}
	changes, err := s.decider.Decide(request)
	if err == nil {
		return changes, nil
	}
	if _, refusal := errors.AsType[*apierrors.StatusError](err); !refusal {
		s.fail(fmt.Errorf("the back end failed on %s %s: %w", request.Verb, keyOf(request), err))
		err = apierrors.NewServiceUnavailable(s.failure.Error())
	}
	return nil, err
}

func (s *Server) commit(changes []kube.Change, event sim.EventID) {
	for i := range changes {
		s.version++
		changes[i].Event, changes[i].Revision = event, s.version
		if changes[i].New != nil {
			changes[i].New.SetResourceVersion(strconv.FormatInt(s.version, 10))
		}
	}
	s.store.Apply(changes)
}

// rehearsed answers a dry run. The object keeps its resource version, or has none.
func rehearsed(request *backend.Request, changes []kube.Change, err error) (kube.Object, error) {
	if err != nil {
		return nil, err
	}
	return reply(request, changes), nil
}

// reply is the request's object as it is now, or as it last was.
func reply(request *backend.Request, changes []kube.Change) kube.Object {
	if request.Finalized != nil {
		return request.Finalized
	}
	for _, change := range changes {
		if change.Kind == request.Kind {
			return change.Latest()
		}
	}
	return request.Before
}

func keyOf(request *backend.Request) sim.Key {
	return sim.Key{Group: request.Kind.Group, Kind: request.Kind.Kind, Namespace: request.Namespace, Name: request.Name}
}

func successCode(request *backend.Request) int {
	if request.Before == nil || request.Verb == kube.Evict || request.Verb == kube.Bind {
		return http.StatusCreated
	}
	return http.StatusOK
}

// describe gives the code and the note of a refusal.
func describe(err error) (code int, note string) {
	status := StatusOf(err)
	if status.Code == http.StatusTooManyRequests && status.Details != nil && len(status.Details.Causes) > 0 {
		return int(status.Code), status.Message + " " + status.Details.Causes[0].Message
	}
	return int(status.Code), status.Message
}

// StatusOf returns what a client is told about an error.
func StatusOf(err error) metav1.Status {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Status()
	}
	return apierrors.NewInternalError(err).Status()
}
