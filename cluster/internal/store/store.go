// Package store holds the cluster's objects, and gives each reader an indexed
// view of them that can be made to lag. It has no API rules.
package store

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Store is the true state of the cluster.
type Store struct {
	// Forgetful keeps no history.
	Forgetful bool

	kernel *sim.Kernel
	// byKind goes by the name alone, which is quicker to look up and seldom shared.
	byKind map[string][]*shelf
	// recent spares nearly every read even that.
	recent   [64]*shelf
	shelves  []*shelf
	watchAll []watch
	lagging  []*View
}

// shelf is one kind's objects and watchers.
type shelf struct {
	kind    schema.GroupKind
	table   *table
	watches []watch
	listed  bool
	history history
}

type watch struct {
	view   *View
	handle func(kube.Change)
}

// New returns an empty store.
func New(kernel *sim.Kernel) *Store {
	return &Store{kernel: kernel, byKind: map[string][]*shelf{}}
}

// Apply stores the changes of one request, and then tells the watchers.
func (s *Store) Apply(changes []kube.Change) {
	for _, change := range changes {
		for _, view := range s.lagging {
			view.holdBack(change)
		}
		shelf := s.shelf(change.Kind)
		if !shelf.listed {
			shelf.listed = true
			s.shelves = append(s.shelves, shelf)
		}
		shelf.table.apply(change)
		if s.Forgetful {
			shelf.history.forgotten = change.Revision
		} else {
			shelf.history.add(change, s.kernel.Elapsed())
		}
	}
	for _, change := range changes {
		s.notify(change, func(view *View) bool { return view.behind[change.Kind] == nil })
	}
}

func (s *Store) notify(change kube.Change, due func(*View) bool) {
	defer s.kernel.Because(s.kernel.Because(change.Event))
	for _, watches := range [...][]watch{s.shelf(change.Kind).watches, s.watchAll} {
		for _, w := range watches {
			if w.view.actor.Alive() && due(w.view) {
				w.handle(change)
			}
		}
	}
}

func (s *Store) shelf(kind schema.GroupKind) *shelf {
	if kind.Kind == "" {
		return s.findShelf(kind)
	}
	recent := &s.recent[(len(kind.Kind)*7+int(kind.Kind[0]))%len(s.recent)]
	if *recent == nil || (*recent).kind != kind {
		*recent = s.findShelf(kind)
	}
	return *recent
}

func (s *Store) findShelf(kind schema.GroupKind) *shelf {
	namesakes := s.byKind[kind.Kind]
	for _, found := range namesakes {
		if found.kind.Group == kind.Group {
			return found
		}
	}
	made := &shelf{kind: kind, table: newTable()}
	s.byKind[kind.Kind] = append(namesakes, made)
	return made
}

// Watch implements [kube.View]. The watch ends when the view's actor is killed.
func (v *View) Watch(kind schema.GroupKind, handle func(kube.Change)) {
	watches := &v.store.watchAll
	if !kind.Empty() {
		watches = &v.store.shelf(kind).watches
	}
	if ended := func(w watch) bool { return !w.view.actor.Alive() }; slices.ContainsFunc(*watches, ended) {
		// A fresh slice, since a notification may be walking the old one.
		*watches = slices.DeleteFunc(slices.Clone(*watches), ended)
	}
	*watches = append(*watches, watch{v, handle})
}
