package openshift

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

var poolKind = api.MachineConfigPoolKind.GroupKind()

type parsedPool struct {
	from kube.Object
	pool *api.MachineConfigPool
}

// createPool creates a pool whose nodes have its first configuration.
func createPool(cluster admin.Cluster, pool api.MachineConfigPool) error {
	pool.SetGroupVersionKind(api.MachineConfigPoolKind)
	pool.Spec.Configuration.Name = configuration(pool.Name, "initial")
	pool.Status.Configuration = pool.Spec.Configuration
	object, err := convert.To(&pool)
	if err == nil {
		_, err = admin.Send(cluster, kube.Restore, object, "")
	}
	return err
}

func configuration(pool, target string) string { return "rendered-" + pool + "-" + target }

// unused makes a target's name one that no pool has, as those of a dump that
// upsim wrote may. Such a pool would have nothing to do.
func (p *Pools) unused(target string) string {
	for slices.ContainsFunc(p.all(), func(pool *api.MachineConfigPool) bool {
		name := configuration(pool.Name, target)
		return pool.Spec.Configuration.Name == name || pool.Status.Configuration.Name == name
	}) {
		target += "-again"
	}
	return target
}

// Update asks every pool for the configuration of that name.
func (p *Pools) Update(target string) {
	if p.target == "" {
		p.begin()
	}
	p.target = target
	p.loop.Wake()
}

// UpdateAnew implements [update.NodeStrategy].
func (p *Pools) UpdateAnew(target string) { p.Update(p.unused(target)) }

func (p *Pools) sync() error {
	var errs []error
	for _, pool := range p.all() {
		if name := configuration(pool.Name, p.target); pool.Spec.Configuration.Name != name {
			patch := fields{"spec": fields{"configuration": fields{"name": name}}}
			errs = append(errs, admin.MergePatch(p.Cluster, poolKind, "", pool.Name, patch, "new node configuration"))
		}
	}
	return errors.Join(errs...)
}

// allUpdated reports whether every pool that is not paused has what it was asked for.
func (p *Pools) allUpdated() bool {
	return !slices.ContainsFunc(p.all(), func(pool *api.MachineConfigPool) bool {
		// A paused pool still finishes the nodes that it has begun.
		resting := pool.Spec.Paused && pool.Name != api.MasterPool && pool.Spec.Configuration.Name == configuration(pool.Name, p.target) &&
			pool.Status.ObservedGeneration == pool.Generation && !p.busy(pool)
		return !p.updated(pool) && !resting
	})
}

// MakeRoom lets each pool that unavailable nodes have stalled take one node
// more, and reports whether there was such a pool.
func (p *Pools) MakeRoom() (made bool) {
	for _, pool := range p.all() {
		if down := pool.Status.UnavailableMachineCount; down > 0 && !pool.Spec.Paused && !p.updated(pool) {
			patch := fields{"spec": fields{"maxUnavailable": down + 1}}
			made = admin.MergePatch(p.Cluster, poolKind, "", pool.Name, patch, "raised by hand, to find further blockers") == nil || made
		}
	}
	return made
}

// busy reports whether one of the pool's nodes is between two configurations.
func (p *Pools) busy(pool *api.MachineConfigPool) bool {
	if pool.Status.UnavailableMachineCount == 0 {
		return false
	}
	const prefix = "machineconfiguration.openshift.io/"
	for _, node := range kube.Nodes.Select(p.Cluster.View(), "", pool.Spec.NodeSelector) {
		if desired := node.Annotations[prefix+"desiredConfig"]; desired != "" && desired != node.Annotations[prefix+"currentConfig"] {
			return true
		}
	}
	return false
}

// ControlPlaneUpdated implements [update.NodeStrategy]. Any degraded pool holds it up too.
func (p *Pools) ControlPlaneUpdated() bool {
	return !slices.ContainsFunc(p.all(), func(pool *api.MachineConfigPool) bool {
		return pool.Name == api.MasterPool && !p.updated(pool) || p.degraded(pool)
	})
}

func (p *Pools) degraded(pool *api.MachineConfigPool) bool {
	return api.FindCondition(pool.Status.Conditions, api.Degraded).Status == metav1.ConditionTrue
}

func (p *Pools) updated(pool *api.MachineConfigPool) bool {
	return p.target == "" || pool.Spec.Configuration.Name == configuration(pool.Name, p.target) && pool.Updated()
}

func (p *Pools) all() []*api.MachineConfigPool {
	var pools []*api.MachineConfigPool
	for _, object := range p.Cluster.View().List(poolKind, "") {
		parsed := p.parsed[object.GetName()]
		if parsed.from != object {
			// What a malformed pool has of the right type is all there is to go by.
			parsed.pool, _ = convert.From[api.MachineConfigPool](object.(*unstructured.Unstructured))
			parsed.from = object
			p.parsed[object.GetName()] = parsed
		}
		pools = append(pools, parsed.pool)
	}
	return pools
}
