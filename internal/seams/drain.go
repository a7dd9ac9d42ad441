package seams

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
)

// Drain is the decisions by which nodes are taken out of service and put back.
type Drain struct {
	// Capacity is how many more nodes of a pool may start to update.
	Capacity func(maxUnavailable, unavailable, failing int) int
	// Evict asks a pod to leave its node.
	Evict func(context.Context, kubernetes.Interface, *corev1.Pod) error
	// Judge is given the error of an attempt at a drain, and returns nil if the node counts as drained.
	Judge func(error) error
	// Uncordon changes an updated node so that it takes pods again.
	Uncordon func(*corev1.Node)
}
