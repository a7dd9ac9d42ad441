package store

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// View is one actor's cache. With no lag it reads the store's own tables.
type View struct {
	store  *Store
	actor  *sim.Actor
	lags   []Lag
	behind map[schema.GroupKind]*backlog
}

// Lag makes a view see changes late.
type Lag struct {
	// Kind is the name of the kind that lags. Empty means all.
	Kind  string
	Delay time.Duration
	// Until is the elapsed time from which new changes are not delayed.
	Until time.Duration
}

// backlog is the stale copy of a kind, and the changes that it has yet to see.
type backlog struct {
	table   *table
	waiting int
	lastDue time.Duration
}

// View returns a new view for an actor.
func (s *Store) View(actor *sim.Actor) *View { return &View{store: s, actor: actor} }

// Lag delays the changes that are made from now on. Their order is kept.
func (v *View) Lag(lag Lag) {
	if v.behind == nil {
		v.behind = map[schema.GroupKind]*backlog{}
		v.store.lagging = slices.DeleteFunc(v.store.lagging, func(view *View) bool { return !view.actor.Alive() })
		v.store.lagging = append(v.store.lagging, v)
	}
	v.lags = append(v.lags, lag)
}

// Behind reports whether the view has yet to see some change to a kind.
func (v *View) Behind(kind schema.GroupKind) bool { return v.behind[kind] != nil }

func (v *View) table(kind schema.GroupKind) *table {
	if v.behind != nil {
		if stale := v.behind[kind]; stale != nil {
			return stale.table
		}
	}
	return v.store.shelf(kind).table
}

// holdBack is called before the store has the change, and queues it if this
// view must not see it yet.
func (v *View) holdBack(change kube.Change) {
	now := v.store.kernel.Elapsed()
	var delay time.Duration
	for _, lag := range v.lags {
		if now < lag.Until && (lag.Kind == "" || lag.Kind == change.Kind.Kind) {
			delay = max(delay, lag.Delay)
		}
	}
	stale := v.behind[change.Kind]
	if !v.actor.Alive() || delay == 0 && stale == nil {
		return
	}
	if stale == nil {
		stale = &backlog{table: v.store.shelf(change.Kind).table.clone()}
		v.behind[change.Kind] = stale
	}
	stale.waiting++
	stale.lastDue = max(stale.lastDue, now+delay)
	v.actor.After(stale.lastDue-now, func() {
		stale.table.apply(change)
		if stale.waiting--; stale.waiting == 0 {
			delete(v.behind, change.Kind)
		}
		v.store.notify(change, func(view *View) bool { return view == v })
	})
}
