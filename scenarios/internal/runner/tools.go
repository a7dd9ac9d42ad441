package runner

import (
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/capacity"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/nodeupgrade"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/scenarios/internal/update"
)

// chooseTools makes the updater and the node strategy that the scenario names.
// It is the only place in the runner that knows any of them.
func (r *run) chooseTools(env *update.Env) (err error) {
	if !r.appliesManifests() {
		if r.input.Snapshot != nil {
			openshift.AssessProspects(r.view, &r.result, r.warn)
		}
		r.updater, err = openshift.NewUpdater(env)
	} else if r.updater, err = applied.New(env, r.options.Updaters); r.scenario.Cluster.Nodes == format.LeaveNodes && !env.UserCode.Runs {
		// A chart must not take the cluster for OpenShift because of the pools' kind.
		r.nodes = update.NoNodes{}
	}
	if r.capacity = capacity.New(env); err == nil && r.nodes == nil {
		r.nodes, err = nodeupgrade.New(env, r.capacity)
	}
	return err
}

func (r *run) appliesManifests() bool { return r.input.Updater.Via != format.ViaOpenShift }

// startCapacity begins to add nodes for pods that fit nowhere.
func (r *run) startCapacity() {
	var karpenterPools []string
	if upgrade, ok := r.nodes.(*nodeupgrade.Upgrade); ok {
		karpenterPools = upgrade.KarpenterPools()
	}
	r.capacity.Start(karpenterPools)
}

// ownName is that of the process which does the work of one of OpenShift's, in whose words faults are usually written.
func (r *run) ownName(actor string) string {
	if actor == openshift.OrchestratorActor || actor == openshift.PoolsActor && r.nodes.Actor() == "" {
		return r.updater.Actor()
	}
	return actor
}
