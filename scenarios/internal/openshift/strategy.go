package openshift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/upsim/upsim/scenarios/internal/invariants/rules"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/nodes"
	"github.com/upsim/upsim/scenarios/internal/admin"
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
	// Leaves, if set, picks the nodes that another strategy updates.
	Leaves     func(*corev1.Node) bool
	controller *process.Process
	// openShift is set if the input itself has pools or a ClusterVersion.
	openShift bool
	// agent is nil unless the user's own code runs.
	agent  *Agent
	loop   standin.Loop
	target string
	parsed map[string]parsedPool
	// judge is nil unless the rules are checked.
	judge *rules.Judge
}

// NewPools returns pools that have been asked for nothing.
func NewPools(env *update.Env) (*Pools, error) {
	p := &Pools{Env: env, parsed: map[string]parsedPool{}, controller: env.Processes.Add(process.New(env.Kernel, PoolsActor, role.Updater))}
	p.loop = standin.Loop{Actor: standin.NewActor(env.Kernel, machineConfig), Sync: p.sync}
	env.Cluster.View().Watch(poolKind, func(kube.Change) { env.Changed.Notify() })
	p.openShift = HasPools(env.Cluster.View()) || env.Cluster.View().Get(versionKind, "", api.ClusterVersionName) != nil
	return p, admin.Define(env.Cluster, admin.OpenDefinition{Kind: poolKind, Versions: []string{api.MachineConfigPoolKind.Version}})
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
		Leaves:            p.Leaves,
		MaxUnavailable:    p.Scenario.Cluster.MaxUnavailable,
		ControlPlaneFirst: p.Input.Snapshot != nil && p.Cluster.View().Get(versionKind, "", api.ClusterVersionName) == nil,
	})
	if in, checked := rulesFor(p.Env, PoolsActor); checked && p.Leaves == nil {
		spec := p.Scenario.Cluster
		p.judge = rules.Pools(in, rules.PoolOptions{
			Replace: spec.Nodes == format.ReplaceNodes, DrainUntilEmpty: spec.DrainUntilEmpty, SingleReplica: p.singleReplica(), UpdatesWindows: !p.openShift,
			Successor: p.Machines.Successor,
		})
	}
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
	strategy := format.RebootNodes
	if p.Scenario.Cluster.Nodes == format.ReplaceNodes {
		strategy = format.ReplaceNodes
	}
	result.NodeStrategy = string(strategy)
	for _, pool := range p.all() {
		count := int(pool.Status.MachineCount)
		// A limit that does not parse counts as the default.
		atOnce, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(pool.Spec.MaxUnavailable, intstr.FromInt32(1)), count, false)
		if atOnce = max(atOnce, 1); count > 0 {
			result.NodePools = append(result.NodePools, format.NodePool{
				Name: pool.Name, Strategy: strategy, Nodes: count, ControlPlane: pool.Name == api.MasterPool,
				MaxUnavailable: atOnce, Settings: fmt.Sprintf("%d at a time, no drain timeout", atOnce),
			})
		}
	}
}

// Check implements [update.NodeStrategy].
func (p *Pools) Check(monitor *invariants.Monitor) invariants.NodeStrategy {
	p.judge.ReportTo(monitor)
	return openshiftchecks.CheckPools(monitor)
}

// begin starts whatever updates nodes.
func (p *Pools) begin() {
	if p.UserCode.ReplacesNodeStrategy {
		p.agent.MarkNodes()
		return
	}
	p.controller.Start(func(actor *sim.Actor) {
		connection, spec := p.Cluster.ConnectShared(actor), p.Scenario.Cluster
		nodes.Start(actor,
			nodes.Cluster{Kubernetes: connection.Kubernetes, Dynamic: connection.Dynamic, Watcher: connection, Machines: p.Machines},
			nodes.Options{
				Replace: spec.Nodes == format.ReplaceNodes, DrainUntilEmpty: spec.DrainUntilEmpty, Seams: p.Input.Seams.Drain,
				SingleReplica: p.singleReplica(), UpdatesWindows: !p.openShift,
			})
	})
}

// Outcome implements [update.Tool].
func (p *Pools) Outcome() invariant.Outcome {
	if p.allUpdated() {
		return invariant.Completed
	}
	return ""
}

// HasPools reports whether a cluster has MachineConfigPools, or nodes that such a pool has configured.
func HasPools(view kube.View) bool {
	return len(view.List(poolKind, "")) > 0 || slices.ContainsFunc(kube.Nodes.List(view, ""), func(node *corev1.Node) bool {
		return node.Annotations["machineconfiguration.openshift.io/currentConfig"] != ""
	})
}

func (p *Pools) singleReplica() bool {
	infrastructure, ok := p.Cluster.View().Get(schema.GroupKind{Group: versionKind.Group, Kind: "Infrastructure"}, "", "cluster").(*unstructured.Unstructured)
	return ok && admin.Text(infrastructure, "status", "controlPlaneTopology") == "SingleReplica"
}
