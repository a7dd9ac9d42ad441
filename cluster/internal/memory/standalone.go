package memory

import (
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

// Validate returns what would keep any server from creating an object,
// whatever else it holds. It checks only the built-in kinds that are served.
func Validate(object kube.Object) error {
	d := &decider{State: backend.State{Kinds: &kinds.Catalog{}}}
	served, unknown := d.Kinds.ByKind(object.GetObjectKind().GroupVersionKind())
	if unknown != nil || served.GroupKind() == kube.CRDs {
		return nil
	}
	r := &backend.Request{Served: served, UID: object.GetUID(), Request: kube.Request{
		Verb: kube.Create, Kind: served.GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName(), Object: object,
	}}
	next, err := decode(served, object)
	if err != nil {
		return err
	}
	prepare(r, next)
	return d.validate(r, next, nil)
}
