package openshift

import (
	"errors"
	"fmt"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/sim"
)

const mostInstallPasses = 6

// freshInstall returns what installing a release leaves in an empty cluster.
func (u *Updater) freshInstall(release *payload.Release) (kube.View, error) {
	objects, err := u.Input.FreshInstall(release, func() ([]kube.Object, error) { return installedObjects(release) })
	return cluster.ViewOf(objects), err
}

func installedObjects(release *payload.Release) (objects []kube.Object, err error) {
	kernel := sim.New(sim.Options{SpinBudget: 10_000 + 10*mostInstallPasses*len(release.Manifests)})
	defer kernel.Close()
	empty, err := cluster.New(kernel, cluster.Options{APIOnly: true, NoWebhooks: true, NoOutsideClients: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, empty.Close()) }()

	if err := DefineOwnKinds(empty); err != nil {
		return nil, err
	}
	if _, err := Assume(empty, []*payload.Release{release}); err != nil {
		return nil, err
	}
	if err := createClusterVersion(empty); err != nil {
		return nil, err
	}
	clients := orchestratorCluster(empty.ConnectShared(kernel.Running()))
	for range mostInstallPasses {
		var changed bool
		if changed, err = orchestrator.Apply(clients, release, orchestrator.Options{}); !changed {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("a fresh install of %s fails: %w", release.Version, err)
	}
	return admin.AllObjects(empty.View()), nil
}
