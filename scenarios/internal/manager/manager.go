// Package manager runs a controller-runtime Reconciler on the kernel, as that
// library's manager would: one worker, a queue without duplicates, requeues, and
// exponential backoff.
package manager

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// These are controller-runtime's defaults.
const (
	firstBackoff   = 5 * time.Millisecond
	longestBackoff = 1000 * time.Second
)

// Source is a kind to watch, and what to make of its changes.
type Source struct {
	Kind schema.GroupVersionKind
	// Object is the type in which Predicate and Map get objects. Both may be nil.
	Object    client.Object
	Predicate predicate.Predicate
	Map       func(context.Context, client.Client, client.Object) []reconcile.Request
}

type manager struct {
	actor  *sim.Actor
	kernel *sim.Kernel
	ctx    context.Context
	client client.Client

	// news are the changes that have yet to be turned into requests.
	news     []news
	queue    []work
	queued   map[reconcile.Request]bool
	delayed  map[reconcile.Request]delay
	failures map[reconcile.Request]int
	woken    sim.Signal
}

type news struct {
	source *Source
	kube.Change
}

type work struct {
	reconcile.Request
	cause sim.EventID
}

type delay struct {
	until time.Duration
	timer *sim.Timer
}

// Start runs one life of a controller. The view is the one that its client reads.
func Start(actor *sim.Actor, view kube.View, c client.Client, sources []Source, build func() reconcile.Reconciler) {
	m := &manager{
		actor: actor, kernel: actor.Kernel(), client: c, ctx: log.IntoContext(context.Background(), log.Log.WithSink(log.NullLogSink{})),
		queued: map[reconcile.Request]bool{}, delayed: map[reconcile.Request]delay{}, failures: map[reconcile.Request]int{},
	}
	for i := range sources {
		hear := func(change kube.Change) {
			m.news = append(m.news, news{&sources[i], change})
			m.woken.Notify()
		}
		for _, object := range view.List(sources[i].Kind.GroupKind(), "") {
			hear(kube.Change{New: object, Event: m.kernel.Cause()})
		}
		view.Watch(sources[i].Kind.GroupKind(), hear)
	}
	actor.Go(func() { m.work(build()) })
}

func (m *manager) work(reconciler reconcile.Reconciler) {
	for m.actor.Alive() {
		switch {
		case len(m.news) > 0:
			next := m.news[0]
			m.news = m.news[1:]
			m.kernel.Because(next.Event)
			m.handle(next)
		case len(m.queue) > 0:
			next := m.queue[0]
			m.queue = m.queue[1:]
			delete(m.queued, next.Request)
			m.kernel.Because(next.cause)
			m.reconcile(reconciler, next.Request)
			// Other processes get their turn between two reconciles.
			m.kernel.Sleep(0)
		default:
			m.woken.Wait(m.kernel, sim.Forever)
		}
	}
}

func (m *manager) handle(n news) {
	source := n.source
	objects := []client.Object{n.Latest()}
	if source.Predicate != nil || source.Map != nil {
		objects = nil
		for _, stored := range []kube.Object{n.Old, n.New} {
			if stored != nil {
				objects = append(objects, source.copyOf(stored))
			}
		}
	}
	switch p := source.Predicate; {
	case p == nil:
	case n.Old == nil && !p.Create(event.CreateEvent{Object: objects[0]}),
		n.New == nil && !p.Delete(event.DeleteEvent{Object: objects[0]}),
		len(objects) == 2 && !p.Update(event.UpdateEvent{ObjectOld: objects[0], ObjectNew: objects[1]}):
		return
	}
	for _, object := range objects {
		if source.Map == nil {
			m.add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			continue
		}
		for _, request := range source.Map(m.ctx, m.client, object) {
			m.add(request)
		}
	}
}

// copyOf gives a stored object the type that the user watches.
func (s *Source) copyOf(stored kube.Object) client.Object {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored.DeepCopyObject())
	object := s.Object.DeepCopyObject().(client.Object)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, object)
	}
	if err != nil {
		// A real informer would fail for ever on this object, so it ends the run as a crash.
		panic("cannot decode " + kube.KeyOf(stored).String() + ": " + err.Error())
	}
	return object
}

func (m *manager) add(request reconcile.Request) {
	if !m.queued[request] {
		m.queued[request], m.queue = true, append(m.queue, work{request, m.kernel.Cause()})
		m.woken.Notify()
	}
}

// addAfter keeps only the earliest of a request's delays.
func (m *manager) addAfter(request reconcile.Request, wait time.Duration) {
	until, earlier := m.kernel.Elapsed()+wait, m.delayed[request]
	if earlier.timer.Pending() && earlier.until <= until {
		return
	}
	earlier.timer.Stop()
	m.delayed[request] = delay{until, m.actor.After(wait, func() {
		delete(m.delayed, request)
		m.add(request)
	})}
}

func (m *manager) reconcile(reconciler reconcile.Reconciler, request reconcile.Request) {
	result, err := reconciler.Reconcile(m.ctx, request)
	if err != nil && m.actor.Alive() {
		m.kernel.Record(sim.Event{Verb: "ReconcileFailed", Key: sim.Key{Namespace: request.Namespace, Name: request.Name}, Note: err.Error()})
	}
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
	case err == nil && result.RequeueAfter > 0:
		delete(m.failures, request)
		m.addAfter(request, result.RequeueAfter)
	case err != nil || result.Requeue: //nolint:staticcheck // Deprecated, but reconcilers still set it.
		const mostDoublings = 30
		m.addAfter(request, min(firstBackoff<<min(m.failures[request], mostDoublings), longestBackoff))
		m.failures[request]++
	default:
		delete(m.failures, request)
	}
}
