package store

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// A kind's latest changes are kept, and all that are fresh, as in the server's watch cache.
const (
	changesKept = 100
	freshFor    = 75 * time.Second
)

// history is what lets a watch resume, and a list go on to its next page.
type history struct {
	changes []pastChange
	// forgotten is the revision of the latest change that is no longer kept.
	forgotten int64
}

type pastChange struct {
	kube.Change
	at time.Duration
}

func (h *history) add(change kube.Change, now time.Duration) {
	// Forgetting half at a time moves each change once.
	if half := len(h.changes) / 2; half >= changesKept && now-h.changes[half-1].at > freshFor {
		h.forgotten = h.changes[half-1].Revision
		h.changes = slices.Delete(h.changes, 0, half)
	}
	h.changes = append(h.changes, pastChange{change, now})
}

// Since returns a kind's changes after a revision, unless some are forgotten.
func (s *Store) Since(kind schema.GroupKind, revision int64) (changes []kube.Change, complete bool) {
	h := &s.shelf(kind).history
	if revision < h.forgotten {
		return nil, false
	}
	first, _ := slices.BinarySearchFunc(h.changes, revision+1, func(past pastChange, revision int64) int { return cmp.Compare(past.Revision, revision) })
	for _, past := range h.changes[first:] {
		changes = append(changes, past.Change)
	}
	return changes, true
}
