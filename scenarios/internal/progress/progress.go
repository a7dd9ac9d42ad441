// Package progress tells a cluster that is getting somewhere from one that is
// only busy.
//
// Any change to an object is progress, but each object has an allowance of
// changes, in proportion to its pods. A rollout or a drain stays within it. An
// endless loop uses it up, and so cannot keep a run alive for ever.
package progress

import (
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

const (
	changesPerObject = 40
	changesPerPod    = 10
	// A pod that needs longer than this is taken to hang.
	longestPodWait = 6 * time.Hour
	waitsPerOwner  = 200
)

// Meter knows when a cluster last made progress.
type Meter struct {
	kernel *sim.Kernel
	last   time.Duration
	spent  map[sim.Key]int
}

// Watch starts measuring.
func Watch(kernel *sim.Kernel, view kube.View) *Meter {
	m := &Meter{kernel: kernel, spent: map[sim.Key]int{}}
	view.Watch(schema.GroupKind{}, func(change kube.Change) {
		object := change.Latest()
		if allowed := allowance(object); allowed > 0 && !Routine(change) {
			m.spend(sim.Key{Kind: change.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}, allowed, 0)
		}
	})
	return m
}

func (m *Meter) spend(key sim.Key, allowed int, delay time.Duration) {
	if spent := m.spent[key]; spent < allowed {
		m.spent[key] = spent + 1
		m.Expect(delay)
	}
}

// Routine reports whether a change is of the kind that goes on in a cluster at
// rest: a renewed Lease, an Event, or what a CronJob does on its schedule.
func Routine(change kube.Change) bool {
	switch object := change.Latest().(type) {
	case *batchv1.CronJob:
		return change.Old != nil && change.New != nil && change.Old.GetGeneration() == object.Generation
	case *corev1.ConfigMap, *corev1.Endpoints: //nolint:staticcheck // Older controllers keep their leader's lease in these.
		return object.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != ""
	case *batchv1.Job:
		owner := metav1.GetControllerOfNoCopy(object)
		return owner != nil && owner.Kind == kube.CronJobs.Kind
	}
	return change.Kind == schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"} || change.Kind.Kind == "Event"
}

// AwaitPod counts the time that a pod is known to need as progress. Those of
// Jobs are left out, since a CronJob makes new ones without end.
func (m *Meter) AwaitPod(pod *corev1.Pod, wait time.Duration) {
	key := kube.KeyOf(pod)
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		key = sim.Key{Kind: owner.Kind + " pods", Namespace: pod.Namespace, Name: owner.Name}
	}
	if wait <= longestPodWait && pod.Labels[batchv1.JobNameLabel] == "" {
		m.spend(key, waitsPerOwner, wait)
	}
}

func allowance(object kube.Object) int {
	var pods int32
	switch object := object.(type) {
	case *appsv1.ReplicaSet, *appsv1.ControllerRevision, *discoveryv1.EndpointSlice, *policyv1.PodDisruptionBudget, *corev1.PersistentVolume:
		// These follow other objects, and a loop could make new ones without end.
		return 0
	case *corev1.Pod:
		if len(object.OwnerReferences) > 0 {
			return 0
		}
	case *appsv1.Deployment:
		pods = ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		pods = ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.DaemonSet:
		pods = object.Status.DesiredNumberScheduled
	case *batchv1.Job:
		pods = ptr.Deref(object.Spec.Completions, 1)
	}
	if object.GetGenerateName() != "" {
		return 0
	}
	return changesPerObject + changesPerPod*int(pods)
}

// Renew gives every object its allowance again, as something new was asked for.
func (m *Meter) Renew() {
	clear(m.spent)
	m.Expect(0)
}

// Expect counts something that will happen after a delay as progress until then.
func (m *Meter) Expect(delay time.Duration) { m.last = max(m.last, m.kernel.Elapsed()+delay) }

// Idle is the time since the last progress. It is negative while some is expected.
func (m *Meter) Idle() time.Duration { return m.kernel.Elapsed() - m.last }

// AwaitCalm suspends the running task until there has been no progress for a while.
func (m *Meter) AwaitCalm(calm time.Duration) {
	for m.Idle() < calm {
		m.kernel.Sleep(calm - m.Idle())
	}
}
