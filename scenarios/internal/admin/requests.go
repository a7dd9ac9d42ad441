package admin

import (
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

const RetryDelay = 10 * time.Second

// Cluster is what a request needs of the simulated cluster.
type Cluster interface {
	View() kube.View
	Write(kube.Request) (kube.Object, error)
}

// Send writes an object, which the cluster takes over.
func Send(cluster Cluster, verb kube.Verb, object kube.Object, note string) (kube.Object, error) {
	return cluster.Write(kube.Request{
		Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(), Object: object, Note: note,
	})
}

// MergePatch sends a JSON merge patch.
func MergePatch(cluster Cluster, kind schema.GroupKind, namespace, name string, patch map[string]any, note string) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = cluster.Write(kube.Request{
		Verb: kube.Patch, Kind: kind, Namespace: namespace, Name: name, Patch: body, PatchType: types.MergePatchType, Note: note,
	})
	return err
}

// Transient reports whether a request that failed so may succeed if repeated.
func Transient(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

// Persist repeats a request, from a task, for as long as its error is transient.
func Persist(kernel *sim.Kernel, request func() error) error {
	for {
		if err := request(); !Transient(err) {
			return err
		}
		kernel.Sleep(RetryDelay)
	}
}

// AllObjects lists every object of every kind.
func AllObjects(view kube.View) []kube.Object {
	var objects []kube.Object
	for _, kind := range view.Kinds() {
		objects = append(objects, view.List(kind, "")...)
	}
	return objects
}
