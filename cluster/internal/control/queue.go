package control

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

const (
	// reaction stands for the trip of a watch event. It lets changes that come
	// together share a sync, and makes a loop of controllers take time.
	reaction   = 10 * time.Millisecond
	firstRetry = 100 * time.Millisecond
	lastRetry  = time.Minute
)

// Queue calls a controller's sync function for the keys that are added, once
// however often they were, and again with backoff after an error. The cause of
// a sync is that of the first Add.
type Queue[K comparable] struct {
	actor *sim.Actor
	sync  func(K) error
	items map[K]*item
}

type item struct {
	soon, later *sim.Timer
	laterAt     time.Duration
	retry       time.Duration
}

// NewQueue returns a queue that lives as long as the actor.
func NewQueue[K comparable](actor *sim.Actor, sync func(K) error) *Queue[K] {
	return &Queue[K]{actor: actor, sync: sync, items: map[K]*item{}}
}

// NameOf is the usual key of an object.
func NameOf(object kube.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Add asks for a sync at once.
func (q *Queue[K]) Add(key K) {
	if queued := q.item(key); !queued.soon.Pending() {
		queued.soon = q.actor.After(reaction, func() { q.run(key) })
	}
}

// AddAfter asks for a sync after a delay. Only the earliest such wish is kept,
// and any sync cancels it, so each sync must ask again for what it needs.
func (q *Queue[K]) AddAfter(key K, delay time.Duration) {
	queued := q.item(key)
	delay = max(delay, reaction)
	at := q.actor.Kernel().Elapsed() + delay
	if queued.later.Pending() && queued.laterAt <= at {
		return
	}
	queued.later.Stop()
	queued.later, queued.laterAt = q.actor.After(delay, func() { q.run(key) }), at
}

func (q *Queue[K]) item(key K) *item {
	queued := q.items[key]
	if queued == nil {
		queued = &item{}
		q.items[key] = queued
	}
	return queued
}

func (q *Queue[K]) run(key K) {
	queued := q.items[key]
	queued.soon.Stop()
	queued.later.Stop()
	if err := q.sync(key); err != nil {
		queued.retry = min(max(2*queued.retry, firstRetry), lastRetry)
		q.AddAfter(key, queued.retry)
		return
	}
	queued.retry = 0
	if !queued.soon.Pending() && !queued.later.Pending() {
		delete(q.items, key)
	}
}
