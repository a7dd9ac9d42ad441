package advice

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

func ForNode(mon *invariants.Monitor, node *corev1.Node) invariants.Finding {
	state := mon.Nodes.State(node.Name)
	if !kube.NodeReady(node) {
		f := invariants.Finding{Message: "is not ready", Causes: mon.Chain(state.Down), Advice: "Repair the node or remove it from the cluster, or raise the pool's maxUnavailable."}
		if state.Planned {
			f.Message, f.Causes = "never came back from its reboot", append(f.Causes, state.Cordon)
		} else if state.Down == 0 {
			f.Message = "was not ready before the update"
		}
		return f
	}
	for _, c := range node.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == corev1.NodeDiskPressure || c.Type == corev1.NodeNetworkUnavailable) {
			return invariants.Finding{Message: "has the condition " + string(c.Type), Advice: "Repair the node, or raise the pool's maxUnavailable."}
		}
	}
	if state.Refused != 0 {
		refusal := mon.Event(state.Refused).Note
		return invariants.Finding{
			Message: "cannot be written to (" + refusal + ")", Causes: []sim.EventID{state.Refused},
			Advice: cmp.Or(ForWebhook(refusal), "Remove the cause of the refusal."),
		}
	}
	if !node.Spec.Unschedulable {
		return invariants.Finding{}
	}
	f := invariants.Finding{
		Message: "was cordoned before the update", Causes: []sim.EventID{state.Cordon},
		Advice: "Uncordon the node, or raise the pool's maxUnavailable.", Edits: Patching(kube.KeyOf(node), `{"spec":{"unschedulable":false}}`),
	}
	if state.Cordon != 0 {
		f.Message = "was cordoned by hand"
		if cordon := mon.Event(state.Cordon); mon.ByUpdater(cordon) {
			f.Message, f.Edits = "was cordoned by "+cordon.Actor+" and never uncordoned", nil
			f.Advice = "No pod holds its drain up. Whatever updates a node must go on to reboot it and then uncordon it."
		}
	}
	return f
}
