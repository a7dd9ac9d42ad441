package garbage

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
)

// Graveyard knows what was deleted in this run. It stands for the question that
// a real collector puts to the server, so it neither lags nor restarts. An owner
// that is merely absent may have been left out of a dump, and counts as alive.
type Graveyard struct {
	graves map[types.UID]fate
}

// fate is what has become of an owner.
type fate uint8

const (
	alive fate = iota
	// awaiting is deleted in the foreground, and waits for its dependents.
	awaiting
	deleted
	// orphaning is deleted with the wish that its dependents stay.
	orphaning
)

// NewGraveyard follows a view that never lags.
func NewGraveyard(live kube.View) *Graveyard {
	g := &Graveyard{graves: map[types.UID]fate{}}
	live.Watch(schema.GroupKind{}, func(change kube.Change) {
		switch {
		case change.New != nil:
		case held(change.Old, metav1.FinalizerOrphanDependents):
			g.graves[change.Old.GetUID()] = orphaning
		default:
			g.graves[change.Old.GetUID()] = deleted
		}
	})
	return g
}

// held reports whether a finalizer keeps an object that is being deleted.
func held(object kube.Object, finalizer string) bool {
	return object.GetDeletionTimestamp() != nil && slices.Contains(object.GetFinalizers(), finalizer)
}
