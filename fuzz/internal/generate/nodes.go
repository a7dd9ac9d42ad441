package generate

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
)

func (p *plot) crashNode() {
	for _, w := range p.workloads {
		p.unpromised = append(p.unpromised, w.name)
	}
	p.add(scenarios.Step{Fault: &scenarios.Fault{Type: scenarios.NodeCrash, Node: pick(p.source, p.topology.nodes()...), For: p.seconds(20, 120, 480, 1500)}})
}

func (p *plot) pausePool() {
	pool := pick(p.source, p.topology.Pools...).Name
	p.add(scenarios.Step{Pause: pool})
	p.undo = append(p.undo, scenarios.Step{Unpause: pool})
}

func (p *plot) cordonNode() {
	// A node that has been replaced could not be uncordoned.
	if p.topology.Nodes != scenarios.ReplaceNodes {
		node := pick(p.source, p.topology.nodes()...)
		p.add(scenarios.Step{Cordon: node})
		p.undo = append(p.undo, scenarios.Step{Uncordon: node})
	}
}

// uncordonMidDrain lets pods onto a node, which may be the one that is being drained.
func (p *plot) uncordonMidDrain() {
	if p.topology.Nodes == "" {
		p.steps = append(p.steps, scenarios.Step{
			AfterRequest: &scenarios.RequestMatch{Verb: "evict"}, AtLatest: p.minutes(20), Uncordon: pick(p.source, p.topology.hosts[:min(2, len(p.topology.hosts))]...),
		})
	}
}

// closeBudget lets no pod of a workload go, for so long that a drain may be called overdue.
func (p *plot) closeBudget() {
	if i := slices.IndexFunc(p.workloads, func(w workload) bool { return w.floor > 0 }); i >= 0 {
		allowing := func(pods int64) []*unstructured.Unstructured {
			return objects(budget(p.workloads[i].name, "maxUnavailable", pods))
		}
		p.add(scenarios.Step{Apply: allowing(0)})
		p.undo = append(p.undo, scenarios.Step{After: p.minutes(20, 80, 100), Apply: allowing(1)})
	}
}

// relabelNode gives a node of a custom pool the label of a second one for a while, and so leaves it with none.
func (p *plot) relabelNode() {
	// A node that has been replaced could not be given back.
	if p.topology.Nodes != scenarios.ReplaceNodes && len(p.topology.Pools) > 3 {
		const label = `{"metadata":{"labels":{"node-role.kubernetes.io/edge":%s}}}`
		p.add(patch("Node/infra-0", label, `""`))
		p.undo = append(p.undo, patch("Node/infra-0", label, "null"))
	}
}

// degradeNode has a node's daemon complain for a while.
func (p *plot) degradeNode() {
	// A node that has been replaced could not be repaired.
	if p.topology.Nodes != "" {
		return
	}
	node := "Node/" + pick(p.source, p.topology.nodes()...)
	if p.rarely(2) {
		const condition = `{"status":{"conditions":[{"type":%q,"status":%q}]}}`
		name := pick(p.source, "DiskPressure", "NetworkUnavailable")
		pressed, relieved := patch(node, condition, name, "True"), patch(node, condition, name, "False")
		pressed.Patch.Status, relieved.Patch.Status = true, true
		p.add(pressed)
		p.undo = append(p.undo, relieved)
		return
	}
	const state = `{"metadata":{"annotations":{"machineconfiguration.openshift.io/state":%q,"machineconfiguration.openshift.io/reason":%s}}}`
	p.add(patch(node, state, pick(p.source, "Degraded", "Unreconcilable"), pick(p.source, `"a file has changed on the disk"`, "null")))
	p.undo = append(p.undo, patch(node, state, "Done", "null"))
}

// editPool makes a pool wait for the control plane, or spoils its spec for a while.
func (p *plot) editPool() {
	pool := "MachineConfigPool/" + pick(p.source, p.topology.Pools...).Name
	if p.half() {
		p.add(patch(pool, `{"metadata":{"annotations":{%q:%q}}}`, api.PoolAfterAnnotation, api.MasterPool))
		return
	}
	p.add(patch(pool, `{"spec":{%s}}`, pick(p.source,
		`"maxUnavailable":"some"`, `"maxUnavailable":true`, `"nodeSelector":{"matchExpressions":[{"key":"a","operator":"Near"}]}`)))
	p.undo = append(p.undo, patch(pool, `{"spec":{"maxUnavailable":1,"nodeSelector":{"matchExpressions":null}}}`))
}
