package control

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Loop syncs the objects of one kind, and knows which of its own writes the
// view has yet to show. A controller that acted on a view without them would
// create or delete a second time. Kubernetes calls these expectations.
type Loop struct {
	*Queue[types.NamespacedName]
	// Env is the environment to sync with: its writes are the ones expected.
	Env *Env

	api     API
	syncing types.NamespacedName
	// shown is, for each kind written, the request behind the view's last change.
	shown    map[schema.GroupKind]*sim.EventID
	expected map[types.NamespacedName][]expectation
	blocked  map[sim.Key][]types.NamespacedName
}

// expectation is a write that may not be in the view.
type expectation struct {
	key sim.Key
	// after is the last event before the write. A kind's changes arrive in
	// order, so a view that shows any later one shows the write.
	after sim.EventID
	// created is set if the write is known to have made an object.
	created bool
}

// NewLoop syncs each object of the kind now, and after each change other than
// the loop's own writes of status.
func NewLoop(env *Env, kind schema.GroupKind, sync func(types.NamespacedName) error) *Loop {
	tracked := *env
	l := &Loop{
		Env: &tracked, api: env.API,
		shown:    map[schema.GroupKind]*sim.EventID{},
		expected: map[types.NamespacedName][]expectation{},
		blocked:  map[sim.Key][]types.NamespacedName{},
	}
	tracked.API = expectingAPI{env.API, l}
	l.Queue = NewQueue(env.Actor, func(name types.NamespacedName) error {
		l.syncing = name
		return sync(name)
	})
	for _, object := range env.View.List(kind, "") {
		l.Add(NameOf(object))
	}
	env.View.Watch(kind, func(change kube.Change) {
		if verb, own := env.OwnWrite(change); !own || verb != kube.UpdateStatus {
			l.Add(NameOf(change.Latest()))
		}
	})
	return l
}

// OwnWrite reports whether this component made a change, and with which verb.
func (e *Env) OwnWrite(change kube.Change) (kube.Verb, bool) {
	event := e.Kernel().Trace().Event(change.Event)
	return kube.Verb(event.Verb), event.Actor == e.Name()
}

// CaughtUp reports whether the view shows all that earlier syncs of the current
// object wrote. If not, the sync must end, and is repeated when there is news.
func (l *Loop) CaughtUp() (bool, error) {
	for pending := l.expected[l.syncing]; len(pending) > 0; pending = pending[1:] {
		met, err := l.met(pending[0])
		if !met {
			l.expected[l.syncing] = pending
			if err == nil {
				l.blocked[pending[0].key] = append(l.blocked[pending[0].key], l.syncing)
			}
			return false, err
		}
	}
	delete(l.expected, l.syncing)
	return true, nil
}

func (l *Loop) met(e expectation) (bool, error) {
	kind := schema.GroupKind{Group: e.key.Group, Kind: e.key.Kind}
	if shown := *l.shown[kind] > e.after; shown || e.created {
		return shown, nil
	}
	// The write may have changed nothing, and an error does not prove that it
	// failed. Only the server can tell whether a change is on its way.
	live, err := l.api.Read(e.key)
	cached := l.Env.View.Get(kind, e.key.Namespace, e.key.Name)
	switch {
	case apierrors.IsNotFound(err):
		return cached == nil, nil
	case err != nil:
		return false, err
	}
	return cached != nil && cached.GetResourceVersion() == live.GetResourceVersion(), nil
}

// follow returns where the view's progress in a kind is kept.
func (l *Loop) follow(kind schema.GroupKind) *sim.EventID {
	if shown := l.shown[kind]; shown != nil {
		return shown
	}
	shown := new(sim.EventID)
	l.shown[kind] = shown
	l.Env.View.Watch(kind, func(change kube.Change) {
		*shown = change.Event
		if len(l.blocked) == 0 {
			return
		}
		key := kube.KeyOf(change.Latest())
		for _, name := range l.blocked[key] {
			l.Add(name)
		}
		delete(l.blocked, key)
	})
	return shown
}

type expectingAPI struct {
	API
	loop *Loop
}

func (a expectingAPI) Write(request kube.Request) (kube.Object, error) {
	l := a.loop
	shown, after := l.follow(request.Kind), sim.EventID(l.Env.Kernel().Trace().Len())
	stored, err := a.API.Write(request)
	if *shown <= after {
		key := sim.Key{Group: request.Kind.Group, Kind: request.Kind.Kind, Namespace: request.Namespace, Name: request.Name}
		l.expected[l.syncing] = append(l.expected[l.syncing], expectation{key, after, err == nil && request.Verb == kube.Create})
	}
	return stored, err
}
