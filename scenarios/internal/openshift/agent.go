package openshift

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/sim"
)

// Agent is the daemon on every machine. It reboots a node that has the reboot
// annotation. Where our node pools are replaced, it also marks the nodes that
// need an update, and reports a pool as updated from what it saw happen.
type Agent struct {
	pools  *Pools
	view   kube.View
	reboot func(node string)
	loop   standin.Loop
	// marking is set once it stands in for the node pools.
	marking bool
	nodes   map[string]*agentNode
	dirty   map[string]bool
	rounds  map[string]*round
}

type agentNode struct {
	// round is the update that the node has yet to finish, or nil.
	round *round
	// staged is the configuration that it was last rebooted for, and running the one it came up with.
	staged, running   string
	rebooting, booted bool
	// cordonedBefore is set if the update found it cordoned, and so may leave it so.
	cordonedBefore bool
}

// round is the update of one pool to one configuration.
type round struct {
	configuration string
	nodes, left   int32
}

// StartAgent starts the daemon.
func StartAgent(kernel *sim.Kernel, pools *Pools, reboot func(node string)) *Agent {
	a := &Agent{
		pools: pools, view: pools.Cluster.View(), reboot: reboot,
		nodes: map[string]*agentNode{}, dirty: map[string]bool{}, rounds: map[string]*round{},
	}
	a.loop = standin.Loop{Actor: standin.NewActor(kernel, "node-agent"), Sync: a.sync}
	a.view.Watch(poolKind, func(kube.Change) { a.loop.Wake() })
	a.view.Watch(kube.Nodes.GroupKind, func(change kube.Change) { a.look(change.Latest().GetName()) })
	return a
}

// MarkNodes makes the agent stand in for the node pools from now on.
func (a *Agent) MarkNodes() { a.marking = true }

// Booted says that a machine has come up.
func (a *Agent) Booted(name string) {
	if state := a.node(name); state.rebooting {
		state.rebooting, state.booted, state.running = false, true, state.staged
		a.look(name)
	}
}

func (a *Agent) look(name string) {
	a.dirty[name] = true
	a.loop.Wake()
}

func (a *Agent) node(name string) *agentNode {
	if a.nodes[name] == nil {
		a.nodes[name] = &agentNode{}
	}
	return a.nodes[name]
}

func (a *Agent) sync() error {
	var pools []*api.MachineConfigPool
	if a.marking {
		pools = a.pools.all()
	}
	for _, pool := range pools {
		wanted := pool.Spec.Configuration
		if last := a.rounds[pool.Name]; !pool.Spec.Paused && wanted != pool.Status.Configuration && (last == nil || last.configuration != wanted.Name) {
			a.beginRound(pool, pools)
		}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(a.dirty)) {
		delete(a.dirty, name)
		if err := a.syncNode(name); err != nil {
			a.dirty[name], errs = true, append(errs, err)
		}
	}
	for _, pool := range pools {
		errs = append(errs, a.report(pool))
	}
	return errors.Join(errs...)
}

func (a *Agent) beginRound(pool *api.MachineConfigPool, pools []*api.MachineConfigPool) {
	next := &round{configuration: pool.Spec.Configuration.Name}
	a.rounds[pool.Name] = next
	for _, node := range kube.Nodes.List(a.view, "") {
		if poolOf(node, pools) != pool {
			continue
		}
		state := a.node(node.Name)
		if state.round == nil {
			state.cordonedBefore = node.Spec.Unschedulable
		}
		state.round, a.dirty[node.Name] = next, true
		next.nodes++
	}
	next.left = next.nodes
}

// poolOf prefers the master pool to a custom one, and that to the worker pool.
func poolOf(node *corev1.Node, pools []*api.MachineConfigPool) (own *api.MachineConfigPool) {
	for _, pool := range pools {
		selector := pool.Spec.NodeSelector
		selects := selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 && kube.Matches(selector, node.Labels)
		if selects && (own == nil || own.Name == api.WorkerPool || pool.Name == api.MasterPool) {
			own = pool
		}
	}
	return own
}

func (a *Agent) syncNode(name string) error {
	node, state := kube.Nodes.Get(a.view, "", name), a.node(name)
	if node == nil {
		state.finish()
		delete(a.nodes, name)
		return nil
	}
	annotations, note := fields{}, "an update is staged"
	marked := node.Annotations[machines.UpdateAnnotation]
	switch asked := metav1.HasAnnotation(node.ObjectMeta, machines.RebootAnnotation); {
	case state.rebooting || !kube.NodeReady(node):
	case !asked:
		state.booted = false
	case state.booted:
		annotations[machines.RebootAnnotation], note = nil, "the reboot is over"
	default:
		state.rebooting, state.staged = true, marked
		a.reboot(name)
	}
	if state.round != nil {
		switch wanted := state.round.configuration; {
		case state.running != wanted && marked != wanted:
			annotations[machines.UpdateAnnotation] = wanted
		case state.running != wanted || !kube.NodeReady(node):
		case marked != "":
			annotations[machines.UpdateAnnotation] = nil
		case !node.Spec.Unschedulable || state.cordonedBefore:
			state.finish()
		}
	}
	if len(annotations) == 0 {
		return nil
	}
	err := admin.MergePatch(a.pools.Cluster, kube.Nodes.GroupKind, "", name, fields{"metadata": fields{"annotations": annotations}}, note)
	// Whatever the reply was, an annotation that is seen after this is a new request.
	state.booted = state.booted && metav1.HasAnnotation(kube.Nodes.Get(a.view, "", name).ObjectMeta, machines.RebootAnnotation)
	return err
}

func (n *agentNode) finish() {
	if n.round != nil {
		n.round.left--
		n.round = nil
	}
}

func (a *Agent) report(pool *api.MachineConfigPool) error {
	status := pool.Status
	status.ObservedGeneration = pool.Generation
	if current := a.rounds[pool.Name]; current != nil && current.configuration == pool.Spec.Configuration.Name {
		status.MachineCount, status.UpdatedMachineCount = current.nodes, current.nodes-current.left
		if current.left == 0 {
			status.Configuration = pool.Spec.Configuration
		}
	}
	updated := metav1.ConditionFalse
	if status.Configuration == pool.Spec.Configuration {
		updated = metav1.ConditionTrue
	}
	if pool.Status.ObservedGeneration == pool.Generation && status.UpdatedMachineCount == pool.Status.UpdatedMachineCount &&
		api.FindCondition(status.Conditions, api.PoolUpdated).Status == updated {
		return nil
	}
	status.Conditions = []api.Condition{{Type: api.PoolUpdated, Status: updated, LastTransitionTime: metav1.NewTime(a.loop.Actor.Kernel().Now())}}
	patch, err := json.Marshal(fields{"status": status})
	if err == nil {
		_, err = a.pools.Cluster.Write(kube.Request{Verb: kube.PatchStatus, Kind: poolKind, Name: pool.Name, Patch: patch, PatchType: types.MergePatchType})
	}
	return err
}
