package openshift

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/nodes"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	openshiftchecks "github.com/upsim/upsim/scenarios/internal/invariants/openshift"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// PoolsActor is what the trace and faults call the controller of the node pools.
const PoolsActor = "node-pools"

// Pools is the node strategy of OpenShift: it gives MachineConfigPools new
// configurations, and tells how far they are.
type Pools struct {
	*update.Env
	controller *process.Process
	// agent is nil unless the user's own code runs.
	agent  *Agent
	loop   standin.Loop
	target string
	parsed map[string]parsedPool
}

// NewPools returns pools that have been asked for nothing.
func NewPools(env *update.Env) (*Pools, error) {
	p := &Pools{Env: env, parsed: map[string]parsedPool{}, controller: env.Processes.Add(process.New(env.Kernel, PoolsActor, role.Updater))}
	p.loop = standin.Loop{Actor: standin.NewActor(env.Kernel, machineConfig), Sync: p.sync}
	env.Cluster.View().Watch(poolKind, func(kube.Change) { env.Changed.Notify() })
	return p, DefineOwnKinds(env.Cluster)
}

// Actor implements [update.Tool].
func (*Pools) Actor() string { return PoolsActor }

// SetUp implements [update.NodeStrategy].
func (p *Pools) SetUp(pools []format.Pool) error {
	var wanted []api.MachineConfigPool
	for _, pool := range pools {
		wanted = append(wanted, api.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: pool.Name}, Spec: api.MachineConfigPoolSpec{
			NodeSelector:   &metav1.LabelSelector{MatchLabels: map[string]string{machines.RolePrefix + pool.Name: ""}},
			MaxUnavailable: pool.MaxUnavailable, Paused: pool.Paused,
		}})
	}
	err := FormPools(p.Cluster, wanted, PoolOptions{
		MaxUnavailable:    p.Scenario.Cluster.MaxUnavailable,
		ControlPlaneFirst: p.Input.Snapshot != nil && p.Cluster.View().Get(versionKind, "", api.ClusterVersionName) == nil,
	})
	if p.UserCode.Runs {
		p.agent = StartAgent(p.Kernel, p, p.Machines.Reboot)
		p.Machines.OnBoot = p.agent.Booted
	}
	return err
}

// Take implements [update.Tool].
func (p *Pools) Take(step format.Step) (bool, error) {
	if name := cmp.Or(step.Pause, step.Unpause); name != "" {
		return true, p.Admin.SetSpec(poolKind.Kind+"/"+name, "paused", step.Pause != "", "")
	}
	return false, nil
}

// Describe implements [update.Tool].
func (p *Pools) Describe(result *format.Result) {
	if p.target == "" || p.UserCode.ReplacesNodeStrategy {
		return
	}
	result.NodeStrategy = string(cmp.Or(p.Scenario.Cluster.Nodes, format.RebootNodes))
	if p.Scenario.Cluster.Nodes == format.ReplaceNodes {
		// A new machine's first start is not a reboot.
		result.Nodes.Rebooted = 0
	}
}

// Check implements [update.NodeStrategy].
func (*Pools) Check(monitor *invariants.Monitor) invariants.NodeStrategy {
	return openshiftchecks.CheckPools(monitor)
}

// begin starts whatever updates nodes.
func (p *Pools) begin() {
	if p.UserCode.ReplacesNodeStrategy {
		p.agent.MarkNodes()
		return
	}
	p.controller.Start(func(actor *sim.Actor) {
		connection, spec := p.Cluster.Connect(actor), p.Scenario.Cluster
		nodes.Start(actor,
			nodes.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Watcher: connection, Machines: p.Machines},
			nodes.Options{Replace: spec.Nodes == format.ReplaceNodes, DrainUntilEmpty: spec.DrainUntilEmpty, Seams: p.Input.Seams.Drain})
	})
}

// Outcome implements [update.Tool].
func (p *Pools) Outcome() invariant.Outcome {
	if p.allUpdated() {
		return invariant.Completed
	}
	return ""
}
