package main

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// cordonedAt is on the node whose turn it is.
	cordonedAt = "example.com/cordoned-at"
	// cacheLag is how long a pod that was bound just before the cordon may take to show.
	cacheLag = 90 * time.Second
)

// Careful is [Forgetful] corrected. It keeps whose turn it is on the node, in
// the same write as the cordon. Nodes go in a fixed order, so a stale cache can
// only lead it to a node that has changed since, where its write is refused.
type Careful struct {
	client.Client
	Clock clock.PassiveClock
}

// Reconcile takes the upgrade one step further, whichever node woke it.
func (r *Careful) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var nodes corev1.NodeList
	if err := r.List(ctx, &nodes); err != nil {
		return reconcile.Result{}, err
	}
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, annotation := range []string{cordonedAt, needsReboot} {
		for _, node := range nodes.Items {
			if has(&node, annotation) {
				return r.advance(ctx, &node)
			}
		}
	}
	return reconcile.Result{}, nil
}

func (r *Careful) advance(ctx context.Context, node *corev1.Node) (reconcile.Result, error) {
	since, err := time.Parse(time.RFC3339, node.Annotations[cordonedAt])
	switch {
	case has(node, reboot):
		return reconcile.Result{}, nil
	case !has(node, needsReboot):
		node.Spec.Unschedulable = false
		delete(node.Annotations, cordonedAt)
		return reconcile.Result{}, r.Update(ctx, node)
	case err != nil || !node.Spec.Unschedulable:
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonedAt, r.Clock.Now().Format(time.RFC3339))
		return reconcile.Result{}, r.Update(ctx, node)
	case r.Clock.Since(since) < cacheLag:
		return reconcile.Result{RequeueAfter: cacheLag - r.Clock.Since(since)}, nil
	}
	return drainAndReboot(ctx, r.Client, node)
}
