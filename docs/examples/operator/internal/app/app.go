// Package app is the operator's main function, apart from where it gets its configuration.
package app

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	examplev1 "example.com/operator/api/v1"
	"example.com/operator/internal/controller"
)

// Run runs the operator until the context ends. The address "0" turns metrics off.
func Run(ctx context.Context, config *rest.Config, metricsAddress string) error {
	ctrl.SetLogger(zap.New())
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), examplev1.AddToScheme(scheme)); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Metrics: metrics.Options{BindAddress: metricsAddress},
		LeaderElection: true, LeaderElectionID: "node-upgrade", LeaderElectionNamespace: "node-upgrade",
	})
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := (&controller.NodeUpgradeReconciler{Client: manager.GetClient(), Clientset: clientset}).SetupWithManager(manager); err != nil {
		return err
	}
	return manager.Start(ctx)
}
