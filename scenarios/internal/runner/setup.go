package runner

import (
	"fmt"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/gaps"
	"github.com/upsim/upsim/scenarios/internal/importer"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/operators"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

// setUp builds the cluster as it is before the first step.
func (r *run) setUp() (err error) {
	source, spec := format.SourceOf(r.scenario), r.scenario.Cluster
	r.admin = admin.Client{Kernel: r.kernel, Cluster: r.cluster}
	r.machines = machines.New(r.kernel, r.cluster, spec.Pools, r.warn)
	r.gaps = gaps.Finder{View: r.view, Operated: operators.Operated}
	r.operators = operators.New(r.kernel, r.cluster, r.warn)
	if r.input.Snapshot != nil {
		if r.gaps.Additions, err = importer.Import(r.cluster, r.input, r.warn); err != nil {
			return fmt.Errorf("%s: %w", spec.Snapshot, err)
		}
		for _, node := range kube.Nodes.List(r.view, "") {
			r.machines.ByHand[node.Name] = machines.SetByHand(node, node.ManagedFields)
		}
	}
	err = r.chooseTools(&update.Env{
		Kernel: r.kernel, Cluster: r.cluster, Scenario: r.scenario, Input: r.input, Admin: r.admin, Machines: r.machines,
		Progress: r.progress, Processes: &r.processes, Changed: &r.changed, Warn: r.warn, AwaitSettled: r.awaitSettled, UserCode: r.userCode(),
		Follow: func(follow func(sim.Event)) { r.followers = append(r.followers, follow) }, Faults: r.faults.InForce, Abort: r.refuse,
	})
	if err != nil {
		return err
	}
	pools, err := r.machines.AddNodes(r.input.Objects)
	if err == nil {
		err = r.nodes.SetUp(pools)
	}
	if err != nil {
		return source.ErrorAt("cluster.pools", err)
	}
	for i, object := range r.input.Objects {
		if err := r.admin.Apply(object); err != nil {
			return source.ErrorAt(fmt.Sprintf("cluster.objects[%d]", i), err)
		}
	}
	if err := r.updater.SetUp(r.nodes); err != nil {
		return err
	}
	standin.ReturnPods(r.kernel, r.cluster, r.machines.Successor, r.operators.Way)
	standin.KeepReplicas(r.kernel, r.cluster)
	r.startCapacity()

	r.faults = faults.Injector{
		Targets:  faults.Targets{Kernel: r.kernel, Cluster: r.cluster, Processes: &r.processes, Removed: r.machines.Removed, HoldMachines: r.machines.Hold},
		Progress: r.progress, OnHeal: r.changed.Notify,
	}
	r.faults.Operators, _ = r.updater.(faults.Operators)
	return nil
}
