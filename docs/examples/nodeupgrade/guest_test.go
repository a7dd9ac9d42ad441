package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/matchers"
	"github.com/upsim/upsim/sim/guest"
	corev1 "k8s.io/api/core/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// noteCordons is a whole controller: an informer, and a client that applies on the server.
func noteCordons(ctx context.Context, transport http.RoundTripper) error {
	config := &rest.Config{Host: guest.Host, Transport: transport}
	writer, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0)
	failures := make(chan error, 1)
	_, err = factory.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, changed any) {
		if node := changed.(*corev1.Node); node.Spec.Unschedulable {
			note := coreapply.ConfigMap("cordoned", "default").WithData(map[string]string{node.Name: "yes"})
			if err := writer.Apply(ctx, note, client.FieldOwner(node.Name)); err != nil {
				failures <- err
			}
		}
	}})
	if err != nil {
		return err
	}
	factory.Start(ctx.Done())
	select {
	case err = <-failures:
	case <-ctx.Done():
	}
	return err
}

func TestAGuestSeesEachCordon(t *testing.T) {
	scenario := &scenarios.Scenario{
		Cluster: scenarios.Cluster{Pools: []scenarios.Pool{{Name: "worker", Nodes: 3}}},
		Steps:   []scenarios.Step{{UpdateNodes: true}},
		Checks:  []scenarios.Check{{Name: "all-noted", AtEnd: `object("ConfigMap/default/cordoned").data.size() == 3`}},
	}
	matchers.Require(t, scenario, scenarios.Options{Guests: []scenarios.Guest{{Name: "notary", Func: guest.Func(noteCordons)}}})
}
