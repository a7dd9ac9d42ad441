// Package rig is a whole cluster for the tests of the components that deal with
// nodes, with short ways to make objects and to read what became of them.
package rig

import (
	"errors"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// How long things take on a rig.
const (
	PodStart = 5 * time.Second
	PodStop  = 8 * time.Second
	JobRun   = 20 * time.Second
	Attach   = 10 * time.Second
	Reboot   = 3 * time.Minute
	// Moment is enough for controllers to react, and for nothing else.
	Moment = 500 * time.Millisecond
)

// T is a test, a spec, a benchmark or a property.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Rig is a cluster and its kernel. Its methods fail the test on any error.
type Rig struct {
	*cluster.Cluster
	Kernel *sim.Kernel
	t      T
	assert gomega.Gomega
}

// New returns a cluster with fixed timings and those nodes.
func New(t T, seed uint64, nodes ...*corev1.Node) *Rig {
	fixed := func(duration time.Duration) sim.Range { return sim.Range{Min: duration, Max: duration} }
	return WithTimings(t, seed, cluster.Timings{
		PodStart: fixed(PodStart), PodStop: fixed(PodStop), JobRun: fixed(JobRun), VolumeAttach: fixed(Attach), Reboot: fixed(Reboot),
	}, nodes...)
}

// WithTimings is [New] with other timings.
func WithTimings(t T, seed uint64, timings cluster.Timings, nodes ...*corev1.Node) *Rig {
	r := &Rig{Kernel: sim.New(sim.Options{Seed: seed}), t: t, assert: gomega.NewWithT(t)}
	t.Cleanup(r.Kernel.Close)
	var err error
	r.Cluster, err = cluster.New(r.Kernel, cluster.Options{Timings: timings})
	r.must(err)
	r.Add(nodes...)
	return r
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if crash, crashed := errors.AsType[*sim.Crash](err); crashed {
		r.t.Fatalf("%v\n%s", crash, crash.Stack)
	} else if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Add registers nodes.
func (r *Rig) Add(nodes ...*corev1.Node) {
	r.t.Helper()
	for _, node := range nodes {
		r.must(r.AddNode(node))
	}
}

// Run lets time pass.
func (r *Rig) Run(duration time.Duration) {
	r.t.Helper()
	r.must(r.Kernel.Run(duration))
}

// Send writes objects with that verb.
func (r *Rig) Send(verb kube.Verb, objects ...kube.Object) {
	r.t.Helper()
	for _, object := range objects {
		object = object.DeepCopyObject().(kube.Object)
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		r.must(err)
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		_, err = r.Write(kube.Request{Verb: verb, Object: object})
		r.must(err)
	}
}

// Create creates objects, and lets the controllers react.
func (r *Rig) Create(objects ...kube.Object) {
	r.t.Helper()
	r.Send(kube.Create, objects...)
	r.Run(Moment)
}

// Start creates objects, and gives pods the time to attach volumes and start.
func (r *Rig) Start(objects ...kube.Object) {
	r.t.Helper()
	r.Create(objects...)
	r.Run(Attach + PodStart)
}

// Delete deletes a stored object, at once if given a grace period of 0.
func (r *Rig) Delete(object kube.Object, grace ...int64) {
	r.t.Helper()
	request := kube.Request{Verb: kube.Delete, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
	if len(grace) > 0 {
		request.DeleteOptions.GracePeriodSeconds = &grace[0]
	}
	_, err := r.Write(request)
	r.must(err)
	r.Run(Moment)
}

// Edit updates a copy of a stored object, and lets the controllers react.
func Edit[O kube.Object](r *Rig, object O, change func(O)) {
	r.t.Helper()
	object = object.DeepCopyObject().(O)
	change(object)
	r.Send(kube.Update, object)
	r.Run(Moment)
}

// Cordon cordons or uncordons a node.
func (r *Rig) Cordon(node string, cordoned bool) {
	r.t.Helper()
	Edit(r, r.Node(node), func(node *corev1.Node) { node.Spec.Unschedulable = cordoned })
}

// Taint gives a node another taint.
func (r *Rig) Taint(node, key string, effect corev1.TaintEffect) {
	r.t.Helper()
	Edit(r, r.Node(node), Tainted(key, effect))
}

// Node returns a stored node, or nil.
func (r *Rig) Node(name string) *corev1.Node { return kube.Nodes.Get(r.View(), "", name) }

// Pod returns a stored pod, or nil.
func (r *Rig) Pod(name string) *corev1.Pod {
	return kube.Pods.Get(r.View(), metav1.NamespaceDefault, name)
}

// Claim returns a stored claim, or nil.
func (r *Rig) Claim(name string) *corev1.PersistentVolumeClaim {
	return kube.Claims.Get(r.View(), metav1.NamespaceDefault, name)
}

// Volume returns a stored volume, or nil.
func (r *Rig) Volume(name string) *corev1.PersistentVolume {
	return kube.Volumes.Get(r.View(), "", name)
}

// Ready reports whether a pod, which must exist, is ready.
func (r *Rig) Ready(name string) bool {
	r.t.Helper()
	r.assert.Expect(r.Pod(name)).NotTo(gomega.BeNil(), "pod %s", name)
	return kube.PodReady(r.Pod(name))
}

// Where returns a pod's node, or else the scheduler's message about it.
func (r *Rig) Where(name string) string {
	r.t.Helper()
	pod := r.Pod(name)
	r.assert.Expect(pod).NotTo(gomega.BeNil(), "pod %s", name)
	if condition := nodekit.PodCondition(pod, corev1.PodScheduled); pod.Spec.NodeName == "" && condition != nil {
		return condition.Message
	}
	return pod.Spec.NodeName
}

// Events returns the events of that verb about objects of that name, or of any.
func (r *Rig) Events(verb, name string) []sim.Event {
	var events []sim.Event
	for event := range r.Kernel.Trace().All() {
		if event.Verb == verb && (name == "" || event.Key.Name == name) {
			events = append(events, event)
		}
	}
	return events
}

// Causes returns the verbs that led to the last such event, oldest first.
func (r *Rig) Causes(verb, name string) []string {
	r.t.Helper()
	events := r.Events(verb, name)
	r.assert.Expect(events).NotTo(gomega.BeEmpty(), "%s of %s", verb, name)
	var verbs []string
	for _, event := range r.Kernel.Trace().Chain(events[len(events)-1].Cause) {
		verbs = append(verbs, event.Verb)
	}
	return verbs
}

// Quiet reports whether a day passes without an event.
func (r *Rig) Quiet() bool {
	r.t.Helper()
	before := r.Kernel.Trace().Len()
	r.Run(24 * time.Hour)
	return r.Kernel.Trace().Len() == before
}
