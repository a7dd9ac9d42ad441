package timeline

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

// replicas counts the pods that serve. A dump may give a pod before its owner,
// so changes are put down to a workload only at the end.
type replicas struct {
	// owners has each pod's and each ReplicaSet's. One with no owner is its own.
	owners  map[sim.Key]sim.Key
	changes []replicaChange
}

// replicaChange adds to an object's ready pods, or else says how many it wants.
type replicaChange struct {
	at            float64
	of            sim.Key
	ready, wanted int
}

func newReplicas() replicas { return replicas{owners: map[sim.Key]sim.Key{}} }

func (r *replicas) changed(at float64, change kube.Change) {
	if change.Kind == kube.Pods.GroupKind {
		from, served := r.podOwner(change.Old)
		to, serves := r.podOwner(change.New)
		if served && (!serves || from != to) {
			r.changes = append(r.changes, replicaChange{at: at, of: from, ready: -1})
		}
		if serves && (!served || from != to) {
			r.changes = append(r.changes, replicaChange{at: at, of: to, ready: 1})
		}
		return
	}
	object := change.Latest()
	if _, isWorkload := wantedBy(object); !isWorkload {
		return
	}
	key := kube.KeyOf(object)
	if r.owners[key] = key; change.Kind == kube.ReplicaSets.GroupKind {
		if owner := ownerOf(object); owner.Kind == kube.Deployments.Kind {
			r.owners[key] = owner
			return
		}
	}
	before, _ := wantedBy(change.Old)
	if now, _ := wantedBy(change.New); change.Old == nil || now != before {
		r.changes = append(r.changes, replicaChange{at: at, of: key, wanted: now})
	}
}

// podOwner leaves out the pods that no workload keeps running.
func (r *replicas) podOwner(object kube.Object) (owner sim.Key, serves bool) {
	pod, there := object.(*corev1.Pod)
	if !there || kube.MirrorPod(pod) {
		return owner, false
	}
	if owner = ownerOf(pod); owner.Group == batchv1.GroupName || owner.Kind == kube.Nodes.Kind {
		return owner, false
	}
	r.owners[kube.KeyOf(pod)] = owner
	return owner, kube.PodServing(pod) && !kube.PodFinished(pod)
}

func ownerOf(object kube.Object) sim.Key {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return kube.KeyOf(object)
	}
	group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
	return sim.Key{Group: group, Kind: owner.Kind, Namespace: object.GetNamespace(), Name: owner.Name}
}

func wantedBy(object kube.Object) (wanted int, isWorkload bool) {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return int(ptr.Deref(object.Spec.Replicas, 1)), true
	case *appsv1.StatefulSet:
		return int(ptr.Deref(object.Spec.Replicas, 1)), true
	case *appsv1.ReplicaSet:
		return int(ptr.Deref(object.Spec.Replicas, 1)), true
	case *appsv1.DaemonSet:
		return int(object.Status.DesiredNumberScheduled), true
	}
	return 0, false
}

// has reports whether a key is a workload's, or that of a part of one.
func (r *replicas) has(key sim.Key) bool {
	_, known := r.owners[key]
	return known
}

// topmost is the workload that an object is part of, or else the object.
func (r *replicas) topmost(key sim.Key) sim.Key {
	for range 2 { // a pod, then its ReplicaSet
		key = cmp.Or(r.owners[key], key)
	}
	return key
}

func (r *replicas) draw(lanes *lanes, run *scenarios.Result) {
	// A bare pod, or an owner that is not modelled, does not say how many it wants.
	now := map[string][3]float64{}
	for _, workload := range run.Workloads {
		now[workload.Subject] = [3]float64{0, 0, float64(workload.Replicas)}
	}
	counts := map[string][][3]float64{}
	for _, change := range r.changes {
		name := r.topmost(change.of).String()
		point := now[name]
		if point[0], point[1] = change.at, point[1]+float64(change.ready); change.ready == 0 {
			point[2] = float64(change.wanted)
		}
		now[name], counts[name] = point, extended(counts[name], point)
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if len(counts[name]) == 0 {
			counts[name] = append(counts[name], now[name])
		}
		lanes.get(Workloads, name).Counts = counts[name]
	}
}

// extended lets a point replace one of the same time, unless that was a dip.
func extended(counts [][3]float64, point [3]float64) [][3]float64 {
	last := len(counts) - 1
	if last >= 0 && counts[last][0] == point[0] && (last == 0 || counts[last][1] >= min(point[1], counts[last-1][1])) {
		counts = counts[:last]
	}
	return append(counts, point)
}
