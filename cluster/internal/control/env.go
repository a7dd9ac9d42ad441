// Package control is what the cluster's own components are built from: their
// environment, their writes and their work queue.
package control

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/sim"
)

// API is the write path, without the copies that a client makes. The server
// takes over a request's object, which may share parts with stored ones, and
// returns the stored object.
type API interface {
	Write(kube.Request) (kube.Object, error)
	// Read returns the current object, whatever the caller's view has.
	Read(key sim.Key) (kube.Object, error)
}

// Env is one life of a component. A restart makes a new one, and all that the
// component kept in memory is lost.
type Env struct {
	*sim.Actor
	View kube.View
	// Live never lags. It stands for a list from the server, and is only for
	// checking a step that cannot be taken back.
	Live    kube.View
	API     API
	Timings Timings
	Seams   seams.Cluster
}

// Timings are how long things take in the cluster.
type Timings struct {
	PodStart sim.Range
	// PodStop is cut short by the pod's grace period.
	PodStop      sim.Range
	JobRun       sim.Range
	VolumeAttach sim.Range
	Reboot       sim.Range
}

// Lags reports whether the view has yet to show some change to a kind.
func (e *Env) Lags(kind schema.GroupKind) bool {
	view, knows := e.View.(interface{ Behind(schema.GroupKind) bool })
	return !knows || view.Behind(kind)
}

// Now is the time to write into objects: whole seconds, as JSON keeps them.
func (e *Env) Now() metav1.Time { return metav1.NewTime(e.Kernel().Now().Truncate(time.Second)) }

// Event traces what Kubernetes would publish as an Event about an object.
func (e *Env) Event(about kube.Object, reason, message string) sim.EventID {
	return e.Kernel().Record(sim.Event{Verb: reason, Key: kube.KeyOf(about), Note: message})
}

// Send writes an object, which must have its kind set, and returns it as stored.
func Send[T kube.Object](env *Env, verb kube.Verb, object T, note string) (T, error) {
	stored, err := env.API.Write(kube.Request{
		Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(),
		Object: object, Note: note,
	})
	typed, _ := stored.(T)
	return typed, err
}

// Delete deletes this very object, not a later one of its name.
func (e *Env) Delete(object kube.Object, options metav1.DeleteOptions, note string) error {
	options.Preconditions = metav1.NewUIDPreconditions(string(object.GetUID()))
	_, err := e.API.Write(kube.Request{
		Verb: kube.Delete, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(),
		DeleteOptions: options, Note: note,
	})
	return err
}
