package deployment

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// roll takes one step of a rolling update.
func (r *rollout) roll() error {
	room := max(0, r.replicas+r.maxSurge-r.total())
	if r.newSet == nil {
		return r.createNewSet(min(room, r.replicas))
	}
	if grown := min(size(r.newSet)+room, r.replicas); grown != size(r.newSet) {
		return r.scale(r.newSet, grown)
	}
	return r.shrinkOldSets()
}

// available leaves out the pods that a set is about to delete.
func available(set *appsv1.ReplicaSet) int32 { return min(set.Status.AvailableReplicas, size(set)) }

func (r *rollout) shrinkOldSets() error {
	old := r.setsThat(r.oldAndActive)
	room := r.total() - r.minAvailable - (size(r.newSet) - available(r.newSet))
	if len(old) == 0 || room <= 0 {
		return nil
	}
	spare := -r.minAvailable
	for _, set := range r.sets {
		if !r.trusted(set) {
			return nil
		}
		spare += available(set)
	}
	for _, set := range old {
		unhealthy := min(room, size(set)-available(set))
		healthy := max(0, min(spare, size(set)-unhealthy))
		room, spare = room-unhealthy, spare-healthy
		if cut := unhealthy + healthy; cut > 0 {
			if err := r.scale(set, size(set)-cut); err != nil {
				return err
			}
		}
	}
	return nil
}

// trusted reports whether a set's status is the truth, and its controller has no
// earlier size still to carry out. If not, its status or its pods will change.
func (r *rollout) trusted(set *appsv1.ReplicaSet) bool {
	if !observed(set) {
		return false
	}
	var ready int32
	for _, pod := range kube.Pods.Owned(r.env.Live, set.UID) {
		if control.PodActive(pod) && kube.PodReady(pod) && metav1.IsControlledBy(pod, set) {
			ready++
		}
	}
	if ready != set.Status.ReadyReplicas {
		r.awaited[set.UID] = control.NameOf(r.deployment)
	}
	return ready == set.Status.ReadyReplicas
}

// recreate starts the new pods once the last old one has stopped.
func (r *rollout) recreate() error {
	for _, set := range r.setsThat(r.oldAndActive) {
		if err := r.scale(set, 0); err != nil {
			return err
		}
	}
	running := func(pod *corev1.Pod) bool { return !kube.PodFinished(pod) }
	for _, set := range r.setsThat(r.old) {
		if !observed(set) || set.Status.Replicas > 0 {
			return nil
		}
		if slices.ContainsFunc(kube.Pods.Owned(r.env.View, set.UID), running) {
			r.awaited[set.UID] = control.NameOf(r.deployment)
			return nil
		}
	}
	if r.newSet == nil {
		return r.createNewSet(r.replicas)
	}
	return r.scale(r.newSet, r.replicas)
}

// rescaled reports whether the number of replicas has changed since the sets
// were last sized. Recreate has no use for that: it sizes every set anyway.
func (r *rollout) rescaled() bool {
	return !r.recreates() && slices.ContainsFunc(r.sets, func(set *appsv1.ReplicaSet) bool {
		return active(set) && set.Annotations[desiredReplicasKey] != "" && number(set, desiredReplicasKey) != int(r.replicas)
	})
}

// rescale follows the number of replicas without taking the rollout further.
func (r *rollout) rescale() error {
	sets := r.setsThat(active)
	switch {
	case len(r.sets) == 0:
		return nil
	case len(sets) == 0:
		return r.scale(cmp.Or(r.newSet, r.sets[len(r.sets)-1]), r.replicas)
	case len(sets) == 1:
		return r.scale(sets[0], r.replicas)
	case r.newSet != nil && size(r.newSet) == r.replicas && available(r.newSet) == r.replicas && number(r.newSet, desiredReplicasKey) == int(r.replicas):
		for _, set := range r.setsThat(r.oldAndActive) {
			if err := r.scale(set, 0); err != nil {
				return err
			}
		}
		return nil
	case r.recreates():
		return nil
	}
	return r.scaleInProportion(sets)
}

// scaleInProportion shares a change of scale among the sets of a rollout. The
// largest go first: of equals, the newer when growing, the older when shrinking.
func (r *rollout) scaleInProportion(sets []*appsv1.ReplicaSet) error {
	var allowed int32
	if r.replicas > 0 {
		allowed = r.replicas + r.maxSurge
	}
	total := r.total()
	left := allowed - total
	if left > 0 {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(size(b), size(a)) })
	sizes := make([]int32, len(sets))
	for i, set := range sets {
		before := cmp.Or(max(0, number(set, maxReplicasKey)), int(total))
		share := int32(math.Round(float64(size(set))*float64(allowed)/float64(before))) - size(set)
		switch {
		case left > 0:
			share = min(share, left)
		case left < 0:
			share = max(share, left)
		default:
			share = 0
		}
		sizes[i], left = size(set)+share, left-share
	}
	sizes[0] = max(0, sizes[0]+left)
	for i, set := range sets {
		if err := r.scale(set, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}
