package cluster

import (
	"github.com/upsim/upsim/cluster/internal/store"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// ViewOf indexes objects that were taken from a cluster, such as those of a
// result. The view never changes, and is for one goroutine.
func ViewOf(objects []kube.Object) kube.View {
	kernel := sim.New(sim.Options{})
	changes := make([]kube.Change, len(objects))
	for i, object := range objects {
		changes[i] = kube.Change{Kind: kube.KindOf(object), New: object}
	}
	frozen := store.New(kernel)
	frozen.Apply(changes)
	return frozen.View(kernel.Running())
}
