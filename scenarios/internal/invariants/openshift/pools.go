package openshift

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
	"github.com/upsim/upsim/scenarios/invariant"
)

// pools tells the general invariants about MachineConfigPools.
type pools struct{ *invariants.Monitor }

// CheckPools starts the checks of OpenShift's node pools.
func CheckPools(mon *invariants.Monitor) invariants.NodeStrategy {
	c := mon.Checker(invariants.UpdateFinishes)
	c.AtEnd(func() {
		if c.Outcome != invariant.Crashed {
			reportPausedPools(c)
		}
	})
	poolRules(mon.Checker(invariants.PoolRules))
	return pools{mon}
}

// HeldBack implements [invariants.NodeStrategy].
func (p pools) HeldBack() string {
	if master := p.View.Get(poolKind, "", api.MasterPool); paused(master) && poolHasWork(master) {
		return "the control-plane pool is paused"
	}
	return ""
}

func paused(pool kube.Object) bool { return field(pool, "spec", "paused") == true }

const unpause = `{"spec":{"paused":false}}`

func reportPausedPools(c *invariants.Checker) {
	for _, pool := range c.View.List(poolKind, "") {
		if paused(pool) && poolHasWork(pool) {
			key := kube.KeyOf(pool)
			c.Report(invariants.Finding{
				Kind: invariants.PausedPool, Warning: true, Subject: key.String(), Edits: advice.Patching(key, unpause),
				Message: fmt.Sprintf("is paused, with %d of %s updated", number(pool, "status", "updatedMachineCount"), invariants.Counted(number(pool, "status", "machineCount"), "node")),
				Advice:  "Unpause the pool and let it finish. Nodes that fall too far behind block a later update.",
			})
		}
	}
}

// Stalls finds the nodes and pools that keep nodes from being updated.
func (p pools) Stalls() (found []invariants.Finding) {
	nodes, seen := kube.Nodes.List(p.View, ""), map[string]bool{}
	for _, b := range p.Blockers() {
		seen[b.Pod.Spec.NodeName] = kube.NodeReady(kube.Nodes.Get(p.View, "", b.Pod.Spec.NodeName))
	}
	for _, pool := range p.View.List(poolKind, "") {
		key := kube.KeyOf(pool)
		if !poolHasWork(pool) {
			continue
		}
		if paused(pool) {
			if key.Name == api.MasterPool {
				found = append(found, invariants.Finding{
					Warning: true, Subject: key.String(), Edits: advice.Patching(key, unpause), Advice: "Unpause the pool.",
					Message: "is paused, and the update cannot finish without the control plane",
				})
			}
			continue
		}
		selector := selectorOf(pool)
		for _, node := range nodes {
			if seen[node.Name] || !kube.Matches(selector, node.Labels) {
				continue
			}
			if f := p.diagnose(node); f.Message != "" {
				f.Subject, f.Node, f.Since = kube.KeyOf(node).String(), node.Name, cmp.Or(p.SinceLatest(f.Causes), &p.Began.At)
				f.Message += ", so it counts as unavailable and stalls pool " + key.Name
				found, seen[node.Name] = append(found, f), true
			}
		}
	}
	return found
}

// selectorOf returns nil, which matches no node, for a selector that is empty or broken.
func selectorOf(pool kube.Object) *metav1.LabelSelector {
	var selector metav1.LabelSelector
	fields, _ := field(pool, "spec", "nodeSelector").(map[string]any)
	if len(fields) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil
	}
	return &selector
}

func poolHasWork(pool kube.Object) bool {
	return text(pool, "spec", "configuration", "name") != text(pool, "status", "configuration", "name") ||
		number(pool, "status", "updatedMachineCount") < number(pool, "status", "machineCount")
}

func (p pools) diagnose(node *corev1.Node) invariants.Finding {
	f := advice.ForNode(p.Monitor, node)
	switch {
	case node.Labels[corev1.LabelOSStable] == string(corev1.Windows) && node.Annotations[machineconfig.CurrentConfig] == "":
		return invariants.Finding{}
	case f.Message == "" && machineconfig.Degraded(node):
		f.Message = invariants.Joined(": ", "is "+node.Annotations[machineconfig.State], node.Annotations[machineconfig.Reason])
		f.Advice = "Repair what the node's machine-config daemon complains of, before the update."
	}
	return f
}
