package advice

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

func ForBlocker(mon *invariants.Monitor, b invariants.Blocker) invariants.Finding {
	pod, answer := b.Pod, mon.Event(b.Last)
	switch {
	case b.Returned > 0:
		return invariants.Finding{
			Causes:  []sim.EventID{firstEviction(mon, b)},
			Message: fmt.Sprintf("its pods were evicted %d times, and each replacement came back to the cordoned node", b.Returned),
			Advice: "The pods tolerate node.kubernetes.io/unschedulable, or name their node. Tolerate only the taints that they need, " +
				"or use a DaemonSet, which a drain leaves alone.",
		}
	case pod.DeletionTimestamp != nil:
		f := invariants.Finding{
			Message: "pod " + pod.Name + " " + mon.Nodes.Lingers(pod),
			Advice:  "Let the pod go: shorten its grace period, or repair its node.",
			Causes:  []sim.EventID{mon.Nodes.State(pod.Spec.NodeName).Down},
		}
		if len(pod.Finalizers) > 0 {
			f.Advice = "What removes this finalizer is not simulated. If it runs and will let the pod go, allow this finding. If not, remove the finalizer."
			f.Edits = Patching(kube.KeyOf(pod), `{"metadata":{"finalizers":null}}`)
		}
		return f
	}
	f := invariants.Finding{Advice: "Remove the cause of the refusal."}
	budgets := kube.Budgets.Selecting(mon.View, pod.Namespace, pod.Labels)
	why := ""
	switch {
	case len(budgets) > 1:
		var names []string
		for i, budget := range budgets {
			if names = append(names, budget.Name); i > 0 {
				f.Edits = append(f.Edits, deleting(kube.KeyOf(budget)))
			}
		}
		why = "the budgets " + invariants.Listed(names) + " all select it"
		f.Advice = "Keep one budget for each pod: delete the others, or narrow their selectors."
	case len(budgets) == 1 && b.Budgeted:
		why, f = diagnoseBudget(mon, pod, budgets[0])
	case ForMessage(answer.Note) != "":
		f.Advice = ForMessage(answer.Note)
	}
	f = throughOperator(mon, pod, f)
	f.Causes = append(f.Causes, b.Last)
	f.Message = invariants.Joined("; ", fmt.Sprintf("the eviction of pod %s was refused %s (%s)", pod.Name, invariants.Counted(b.Attempts, "time"), strings.TrimSuffix(answer.Note, ".")), why)
	return f
}

func firstEviction(mon *invariants.Monitor, b invariants.Blocker) sim.EventID {
	evictions := mon.Nodes.State(b.Pod.Spec.NodeName).Evictions
	return evictions[slices.IndexFunc(evictions, func(e *invariants.Eviction) bool { return mon.Workloads.Of(e.Pod) == mon.Workloads.Of(b.Pod) })].First
}

// diagnoseBudget says why a budget never comes to allow a pod's eviction.
func diagnoseBudget(mon *invariants.Monitor, pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) (why string, f invariants.Finding) {
	key, t := kube.KeyOf(budget), mon.CountBudget(budget)
	needs, full := t.Needs(budget), t.Scale()
	scalable := mon.Workloads.Of(pod) != nil
	for w := range t.Members { // any order
		if w.Bare() {
			full++
		}
		scalable = scalable && w.Object != nil && w.Key.Kind != kube.DaemonSets.Kind
	}
	// Only a minAvailable that is a number works for pods that have no scale.
	loosened := Patching(key, oneAtATime)
	if !scalable {
		loosened = Patching(key, fmt.Sprintf(`{"spec":{"maxUnavailable":null,"minAvailable":%d}}`, max(full-1, 0)))
	}
	switch {
	case !kube.PodReady(pod):
		f.Advice = "Repair the pod, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow."
		f.Edits = Patching(key, `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
		return fmt.Sprintf("the pod is not ready, and %s protects even such a pod while it is short of healthy ones", key), f
	case t.Healthy > needs && !scalable || needs == 0 && !scalable:
		f.Advice, f.Edits = "Give the budget a minAvailable that is a number.", loosened
		return fmt.Sprintf("%s cannot work out how many pods to expect, since their owner has no scale", key), f
	case t.Healthy > needs:
		f.Advice = "Check that the disruption controller runs."
		return fmt.Sprintf("%s has %d healthy pods and needs %d, but its status allows no disruption", key, t.Healthy, needs), f
	case needs >= full && t.Healthy >= full:
		f.Advice, f.Edits = "Let the budget allow one disruption (maxUnavailable: 1), or run more replicas than it needs.", loosened
		if full == 1 {
			f.Advice = "Run two replicas, or let the budget allow one disruption (maxUnavailable: 1) and accept a short outage."
		}
		return fmt.Sprintf("%s needs %d of %s, so it never allows an eviction", key, needs, invariants.Counted(full, "pod")), f
	}
	a, losses := missingUnder(mon, budget, pod)
	f.Causes, f.Advice = append(mon.CausesOf(losses), a.Causes...), ForPod(a)
	if a.Pod != nil && a.Pod.Labels["app"] == "guard" {
		f.Advice = "A guard is ready only while what it guards is healthy: repair that on " + a.Pod.Spec.NodeName + ". Forcing the drain would lose quorum."
	} else if f.Advice == pinnedVolume && needs < full && slices.Contains(invariants.LostNodes(losses), pod.Spec.NodeName) {
		f.Advice = "The evicted replica's volume lets it run only on " + pod.Spec.NodeName + ", which its sibling keeps cordoned. Before the update, " +
			"add a node in that zone. Or move one replica: give it a new volume elsewhere, and keep the two apart with required anti-affinity."
	} else if needs >= full {
		f.Advice, f.Edits = f.Advice+" Even then the budget allows no eviction: set its maxUnavailable to 1.", loosened
	}
	return invariants.Joined(", as ", fmt.Sprintf("%s needs %s and cannot get more than %d", key, invariants.Counted(needs, "healthy pod"), t.Healthy), a.Words), f
}

// missingUnder explains a pod that a budget is waiting for.
func missingUnder(mon *invariants.Monitor, budget *policyv1.PodDisruptionBudget, blocked *corev1.Pod) (invariants.Diagnosis, []invariants.Loss) {
	for _, pod := range kube.Pods.Select(mon.View, budget.Namespace, budget.Spec.Selector) {
		if w := mon.Workloads.Of(pod); w != nil && invariants.Present(pod) && !invariants.Serving(pod) {
			return mon.Workloads.DiagnosePod(w, pod), w.Losses
		}
	}
	if w := mon.Workloads.Of(blocked); w != nil && !w.Whole() {
		return mon.Workloads.Diagnose(w), w.Losses
	}
	return invariants.Diagnosis{}, nil
}

// throughOperator replaces advice about a budget, if an operator keeps that at zero on purpose.
func throughOperator(mon *invariants.Monitor, pod *corev1.Pod, f invariants.Finding) invariants.Finding {
	if mon.OperatorAdvice != nil && mon.OperatorAdvice(pod) != "" {
		f.Advice, f.Edits = mon.OperatorAdvice(pod), nil
	}
	return f
}
