package control

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// SortForDeletion puts first the pods that a scale-down misses least. Related
// pods are those that make a node count as crowded.
func SortForDeletion(pods, related []*corev1.Pod) {
	crowd := map[string]int{}
	for _, pod := range related {
		if PodActive(pod) {
			crowd[pod.Spec.NodeName]++
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		if order := cmp.Compare(progress(a), progress(b)); order != 0 {
			return order
		}
		readyLater := 0
		if kube.PodReady(a) {
			readyLater = ReadySince(b).Compare(ReadySince(a))
		}
		return cmp.Or(
			cmp.Compare(deletionCost(a), deletionCost(b)),
			cmp.Compare(crowd[b.Spec.NodeName], crowd[a.Spec.NodeName]),
			readyLater,
			cmp.Compare(mostRestarts(b), mostRestarts(a)),
			OldestFirst(b, a),
		)
	})
}

// progress ranks how far a pod has come.
func progress(pod *corev1.Pod) int {
	switch {
	case pod.Spec.NodeName == "":
		return 0
	case kube.PodReady(pod):
		return 4
	case pod.Status.Phase == corev1.PodRunning:
		return 3
	case pod.Status.Phase == corev1.PodUnknown:
		return 2
	}
	return 1
}

func deletionCost(pod *corev1.Pod) int {
	text, set := pod.Annotations[corev1.PodDeletionCost]
	if !set {
		return 0
	}
	cost, _ := strconv.Atoi(text) // What is no number costs nothing.
	return cost
}

func mostRestarts(pod *corev1.Pod) (most int32) {
	for i := range pod.Status.ContainerStatuses {
		most = max(most, pod.Status.ContainerStatuses[i].RestartCount)
	}
	return most
}
