package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// The machine sets the first while it needs a reboot, and acts on the second.
	needsReboot = "upsim/update"
	reboot      = "upsim/reboot"
)

var soon = reconcile.Result{RequeueAfter: 20 * time.Second}

func has(node *corev1.Node, annotation string) bool {
	return metav1.HasAnnotation(node.ObjectMeta, annotation)
}

// drainAndReboot evicts a cordoned node's pods, and asks for the reboot once they are gone.
func drainAndReboot(ctx context.Context, c client.Client, node *corev1.Node) (reconcile.Result, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return reconcile.Result{}, err
	}
	empty := true
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
			continue
		}
		if empty = false; pod.DeletionTimestamp != nil {
			continue
		}
		// The precondition spares a newer pod of the same name, on another node.
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}}
		if err := c.SubResource("eviction").Create(ctx, &pod, eviction); client.IgnoreNotFound(err) != nil && !apierrors.IsTooManyRequests(err) {
			return reconcile.Result{}, err
		}
	}
	if !empty {
		return soon, nil
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, reboot, "now")
	return reconcile.Result{}, c.Update(ctx, node)
}
