// Package managers does server-side apply, and tracks which manager owns which
// field, in front of any back end.
//
// Tracking costs many times what a write does. So an object is tracked only from
// the first request that names a manager. Until then its writes are noted, and
// that request works out what they would have owned.
package managers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

// notesKept bounds the notes on one object, which two writers in turn would add to for ever.
const notesKept = 16

// Tracker is what one cluster knows of managers, beyond what its objects show.
type Tracker struct {
	// Forgetful takes no notes, for a cluster in which no request will name a manager.
	Forgetful bool

	tracked map[types.UID]bool
	notes   map[types.UID][]note
	schemas schemas
}

// note stands for writes in a row by one manager, to an object that is not yet tracked.
type note struct {
	// before is the object that the first of them met, or nil.
	before kube.Object
	last   submission
}

// submission is as much of a request as decides what it owns. A large cluster has one for each pod.
type submission struct {
	served               *kinds.Kind
	manager, subresource string
	before, object       kube.Object
	patch                []byte
	patchType            types.PatchType
	now                  metav1.Time
}

func submissionOf(r *backend.Request) submission {
	return submission{r.Served, r.Manager, subresourceOf(r), r.Before, r.Object, r.Patch, r.PatchType, r.Now}
}

// entries is an object's metadata.managedFields.
type entries = []metav1.ManagedFieldsEntry

// Decide is the rest of the write path.
type Decide func(*backend.Request) ([]kube.Change, error)

// NewTracker returns a tracker for an empty cluster.
func NewTracker() *Tracker {
	return &Tracker{tracked: map[types.UID]bool{}, notes: map[types.UID][]note{}, schemas: schemas{}}
}

// Around has a request decided, and gives the objects that it changes their managed fields.
func (t *Tracker) Around(r *backend.Request, decide Decide) (changes []kube.Change, err error) {
	var owners entries
	if r.IsApply() {
		changes, owners, err = t.apply(r, decide)
	} else {
		changes, err = decide(r)
	}
	if err != nil {
		return nil, err
	}
	if r.Finalized != nil && len(r.Before.GetManagedFields()) > 0 {
		if !r.IsApply() {
			owners = t.update(submissionOf(r), r.Before, t.current(r.Before))
		}
		r.Finalized.SetManagedFields(owners)
	}
	own := -1
	for i, change := range changes {
		switch {
		case change.New == nil && !r.DryRun:
			t.forget(change.Old)
		case change.New != nil && change.Old != nil && r.Verb != kube.Restore:
			objects.CopyManagedFields(change.New, change.Old)
		}
		if change.Kind == r.Kind && own < 0 {
			own = i
		}
	}
	switch {
	case own >= 0 && changes[own].New == nil, r.Verb == kube.Delete, r.Verb == kube.Evict, r.Verb == kube.Bind:
		return changes, nil
	case r.Verb == kube.Restore:
		t.restore(r, changes[own].New)
		return changes, nil
	case r.IsApply():
	case r.FieldManager != "" || len(t.tracked) > 0 && r.Before != nil && t.tracked[r.Before.GetUID()]:
		owners = t.update(submissionOf(r), r.Before, t.current(r.Before))
	default:
		if own >= 0 {
			t.note(r, changes[own].New.GetUID())
		}
		return changes, nil
	}
	if own < 0 {
		if sameOwners(owners, t.current(r.Before)) {
			return changes, nil
		}
		own, changes = len(changes), append(changes, kube.Change{Kind: r.Kind, Old: r.Before, New: objects.Shallow(r.Before)})
	}
	t.track(r, changes[own].New, owners)
	return changes, nil
}

func (t *Tracker) forget(object kube.Object) {
	uid := object.GetUID()
	delete(t.tracked, uid)
	delete(t.notes, uid)
}

// restore keeps the managed fields that came with an object. That does not start tracking.
func (t *Tracker) restore(r *backend.Request, restored kube.Object) {
	if r.Before != nil && !r.DryRun {
		t.forget(r.Before)
	}
	objects.CopyManagedFields(restored, r.Object)
}

// note remembers a write that may come to matter. Those to a status, which are
// most, are left out: what they set has no owner.
func (t *Tracker) note(r *backend.Request, uid types.UID) {
	if t.Forgetful || r.DryRun || subresourceOf(r) == status {
		return
	}
	notes, w := t.notes[uid], submissionOf(r)
	if last := len(notes) - 1; last >= 0 && notes[last].last.manager == w.manager && notes[last].last.subresource == w.subresource {
		notes[last].last = w
		return
	}
	if len(notes) == notesKept {
		notes = slices.Delete(notes, 1, 2) // the first made the object, and owns most of it
	}
	t.notes[uid] = append(notes, note{r.Before, w})
}

// current is the managed fields that a real server would show on a stored object.
func (t *Tracker) current(object kube.Object) entries {
	if object == nil {
		return nil
	}
	owners := object.GetManagedFields()
	for _, note := range t.notes[object.GetUID()] {
		owners = t.update(note.last, note.before, owners)
	}
	return owners
}

func (t *Tracker) track(r *backend.Request, object kube.Object, owners entries) {
	object.SetManagedFields(owners)
	if uid := object.GetUID(); !r.DryRun && (len(owners) > 0 || r.Before == nil) {
		t.tracked[uid] = true
		delete(t.notes, uid)
	}
}

// sameOwners disregards times, as the server does when nothing else has changed.
func sameOwners(a, b entries) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x metav1.ManagedFieldsEntry) bool {
		return !slices.ContainsFunc(b, func(y metav1.ManagedFieldsEntry) bool {
			y.Time = x.Time
			return fieldpath.Same(&x, &y)
		})
	})
}
