package advice

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// ForOutage says what would have kept a workload up that lost these pods. The replacements may have been slow for a reason of their own.
func ForOutage(mon *invariants.Monitor, w *invariants.Workload, replicas int, losses []invariants.Loss, slow string) (string, []invariant.Edit) {
	if replicas == 1 || len(losses) == 0 {
		return invariants.Joined(" ", "If this downtime matters, run two replicas on different nodes, with a disruption budget.", slow), nil
	}
	last := losses[len(losses)-1]
	together := onOneNode(losses)
	const spread = "Keep the replicas on different nodes with required pod anti-affinity."
	switch last.How {
	case invariants.Evicted:
		return evictionAdvice(mon, w, losses, together, slow)
	case invariants.DrainDeleted:
		return "A drain must use the eviction API, which respects disruption budgets.", nil
	case invariants.Forced:
		return ForForcedDrain, nil
	case invariants.Preempted:
		return ForPreemption, nil
	case invariants.Rebooted:
		if w.Key.Kind == kube.DaemonSets.Kind {
			return "A drain leaves a DaemonSet's pods in place, so reboot fewer of its nodes at once.", nil
		}
		return ForReboot(mon, w), nil
	case invariants.NodeLost:
		if together {
			return spread, nil
		}
		return invariants.Joined(" ", "A node failed while other replicas were away: run one more replica.", slow), nil
	case invariants.Rolled, invariants.Deleted:
		return rolloutAdvice(w, slow)
	}
	return cmp.Or(slow, "Find out why the pods stopped being ready."), nil
}

// ForForcedDrain is for pods that a tool deleted at its deadline.
const ForForcedDrain = "The tool stops honouring budgets at its deadline. Let the pods leave before that: loosen the budget, or make replacements ready sooner."

// ForPreemption is for pods that the scheduler took to make room.
const ForPreemption = "Preemption only prefers to respect budgets: keep room for the drained pods, give this workload as high a priority, " +
	"or set preemptionPolicy to Never on the other's priority class."

func ForReboot(mon *invariants.Monitor, w *invariants.Workload) string {
	if len(mon.View.List(kube.Nodes.GroupKind, "")) == 1 {
		return "A cluster's only node is rebooted without a drain, and all of its pods go down. Add a node, or plan for the outage."
	}
	if template := kube.TemplateOf(w.Object); template != nil && template.Spec.NodeName != "" {
		return "The template sets nodeName, so each new pod goes to that node even while it is cordoned: use a node selector that several nodes match."
	}
	return "The pod was on the node when it went down. If it came back after the drain, have it tolerate only the taints " +
		"that it needs, and not node.kubernetes.io/unschedulable."
}

func evictionAdvice(mon *invariants.Monitor, w *invariants.Workload, losses []invariants.Loss, together bool, slow string) (string, []invariant.Edit) {
	pod := losses[len(losses)-1].Pod
	budgets := kube.Budgets.Selecting(mon.View, pod.Namespace, pod.Labels)
	switch {
	case len(budgets) > 0:
		key := kube.KeyOf(budgets[0])
		advice := fmt.Sprintf("%s allowed these evictions: set its maxUnavailable to 1.", key)
		if w.Object == nil {
			return invariants.Joined(" ", advice, slow), nil
		}
		return invariants.Joined(" ", advice, slow), Patching(key, oneAtATime)
	case together && slow == pinnedVolume:
		return "The replicas share a node, and their volumes tie them to it. Move one to another node with a new volume, then add " +
			"required pod anti-affinity and a disruption budget. A budget alone would hang the drain.", nil
	case together:
		return invariants.Joined(" ", "The replicas share a node and have no disruption budget: add one with maxUnavailable 1, "+
			"and keep them apart with pod anti-affinity.", slow), missingBudget(mon, w)
	}
	return invariants.Joined(" ", "Nothing made the drain wait for the replicas already evicted: add a disruption budget with maxUnavailable 1.", slow), missingBudget(mon, w)
}

func missingBudget(mon *invariants.Monitor, w *invariants.Workload) []invariant.Edit {
	if mon.Get(sim.Key{Group: kube.Budgets.Group, Kind: kube.Budgets.Kind, Namespace: w.Key.Namespace, Name: w.Key.Name}) != nil {
		return nil // the name is taken by a budget for other pods
	}
	return newBudget(w)
}

func rolloutAdvice(w *invariants.Workload, slow string) (string, []invariant.Edit) {
	if deployment, ok := w.Object.(*appsv1.Deployment); ok && deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return "The Recreate strategy stops every pod before it starts one: use RollingUpdate, unless two versions must never run together.",
			Patching(w.Key, `{"spec":{"strategy":{"type":"RollingUpdate"}}}`)
	}
	if set, ok := w.Object.(*appsv1.StatefulSet); ok && set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return invariants.Joined(" ", "Rollouts and plain deletes ignore disruption budgets, and a Parallel StatefulSet replaces its highest pod even while "+
			"a lower one is down: change its template only when all its replicas are ready.", slow), nil
	}
	return invariants.Joined(" ", "Rollouts and plain deletes ignore disruption budgets: lower the rollout's maxUnavailable, "+
		"and do not roll out while other replicas are away.", slow), nil
}

func onOneNode(losses []invariants.Loss) bool {
	return len(losses) > 1 && !slices.ContainsFunc(losses, func(l invariants.Loss) bool { return l.Pod.Spec.NodeName != losses[0].Pod.Spec.NodeName })
}

// WhyDown gives the reason for an outage in a few words.
func WhyDown(mon *invariants.Monitor, w *invariants.Workload, replicas int, losses []invariants.Loss) string {
	if replicas == 1 {
		return "it has one replica"
	}
	if len(losses) == 0 {
		return "its pods were not ready"
	}
	switch last := losses[len(losses)-1]; last.How {
	case invariants.Evicted:
		if len(kube.Budgets.Selecting(mon.View, last.Pod.Namespace, last.Pod.Labels)) > 0 {
			return "its budget allows too many evictions"
		}
		if onOneNode(losses) {
			return "replicas share a node, and have no budget"
		}
		return "it has no disruption budget"
	case invariants.DrainDeleted:
		return "a drain deleted its pods"
	case invariants.Forced:
		return "a drain ran out of time and deleted its pods"
	case invariants.Preempted:
		return "its pods were preempted"
	case invariants.Rebooted:
		return "a node shut down under its pods"
	case invariants.NodeLost:
		return "a node failed"
	case invariants.Rolled:
		if deployment, ok := w.Object.(*appsv1.Deployment); ok && deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			return "its strategy is Recreate"
		}
		return "its rollout removed too many pods"
	case invariants.Deleted:
		return "its pods were deleted"
	}
	return "its pods stopped being ready"
}
