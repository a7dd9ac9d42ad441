package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Forgetful upgrades one node at a time. It has a bug: only its memory says
// whose turn it is. After a restart it takes its own cordon for an
// administrator's, and leaves that node cordoned for good.
type Forgetful struct {
	client.Client
	current string
}

// Reconcile takes a node one step further.
func (r *Forgetful) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node := &corev1.Node{}
	if err := r.Get(ctx, request.NamespacedName, node); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// A node that somebody else has cordoned is theirs.
	if r.current == "" && has(node, needsReboot) && !node.Spec.Unschedulable {
		r.current = node.Name
	}
	switch {
	case r.current != node.Name && has(node, needsReboot) && !node.Spec.Unschedulable:
		return soon, nil
	case r.current != node.Name || has(node, reboot):
		return reconcile.Result{}, nil
	case !has(node, needsReboot):
		node.Spec.Unschedulable = false
		if err := r.Update(ctx, node); err != nil {
			return reconcile.Result{}, err
		}
		r.current = ""
		return reconcile.Result{}, nil
	case !node.Spec.Unschedulable:
		node.Spec.Unschedulable = true
		return reconcile.Result{}, r.Update(ctx, node)
	}
	return drainAndReboot(ctx, r.Client, node)
}
