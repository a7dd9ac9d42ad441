// Package controller has the operator's Reconciler.
package controller

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	examplev1 "example.com/operator/api/v1"
)

// A node has the first annotation until it has been rebooted, which the second asks for.
const (
	updateAnnotation = "upsim/update"
	rebootAnnotation = "upsim/reboot"
)

// NodeUpgradeReconciler takes one step of an upgrade at each call.
type NodeUpgradeReconciler struct {
	client.Client
	Clientset kubernetes.Interface
}

// SetupWithManager watches nodes too.
func (r *NodeUpgradeReconciler) SetupWithManager(manager ctrl.Manager) error {
	upgrade := func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: "cluster"}}}
	}
	return ctrl.NewControllerManagedBy(manager).For(&examplev1.NodeUpgrade{}).Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(upgrade)).Complete(r)
}

// Reconcile keeps all its state in the cluster, so that a restart loses none.
func (r *NodeUpgradeReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var upgrade examplev1.NodeUpgrade
	if err := r.Get(ctx, request.NamespacedName, &upgrade); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if upgrade.Status.Node == "" {
		return ctrl.Result{}, r.chooseNode(ctx, &upgrade)
	}
	// The cache may not have seen the last reboot yet.
	node, err := r.Clientset.CoreV1().Nodes().Get(ctx, upgrade.Status.Node, metav1.GetOptions{})
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case metav1.HasAnnotation(node.ObjectMeta, rebootAnnotation):
		return ctrl.Result{RequeueAfter: time.Minute}, nil
	case metav1.HasAnnotation(node.ObjectMeta, updateAnnotation):
		if err := r.drainAndReboot(ctx, node, upgrade.Spec.DrainTimeout.Duration); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "will try again", "node", node.Name)
		}
		return ctrl.Result{RequeueAfter: 30 * time.Second}, nil
	}
	if err := r.setUnschedulable(ctx, node, false); err != nil {
		return ctrl.Result{}, err
	}
	upgrade.Status.Node = ""
	return ctrl.Result{}, r.Status().Update(ctx, &upgrade)
}

func (r *NodeUpgradeReconciler) chooseNode(ctx context.Context, upgrade *examplev1.NodeUpgrade) error {
	var nodes corev1.NodeList
	if err := r.List(ctx, &nodes); err != nil {
		return err
	}
	var due []string
	for _, node := range nodes.Items {
		if metav1.HasAnnotation(node.ObjectMeta, updateAnnotation) {
			due = append(due, node.Name)
		}
	}
	if len(due) == 0 {
		return nil
	}
	upgrade.Status.Node = slices.Min(due)
	return r.Status().Update(ctx, upgrade)
}

func (r *NodeUpgradeReconciler) drainAndReboot(ctx context.Context, node *corev1.Node, timeout time.Duration) error {
	if err := r.setUnschedulable(ctx, node, true); err != nil {
		return err
	}
	helper := &drain.Helper{
		Ctx: ctx, Client: r.Clientset, Timeout: timeout, GracePeriodSeconds: -1,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, Out: os.Stdout, ErrOut: os.Stderr,
	}
	if err := drain.RunNodeDrain(helper, node.Name); err != nil {
		return fmt.Errorf("draining: %w", err)
	}
	patch := client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, rebootAnnotation, "now")
	return r.Patch(ctx, node, patch)
}

func (r *NodeUpgradeReconciler) setUnschedulable(ctx context.Context, node *corev1.Node, unschedulable bool) error {
	wanted := coreapply.Node(node.Name).WithSpec(coreapply.NodeSpec().WithUnschedulable(unschedulable))
	_, err := r.Clientset.CoreV1().Nodes().Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: "node-upgrade", Force: true})
	return err
}
