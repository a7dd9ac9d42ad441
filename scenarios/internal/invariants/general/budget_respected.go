package general

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
)

// countedBudget is a budget's pods, and the violations that last until it is met again.
type countedBudget struct {
	*invariants.BudgetCount
	breaches []*invariants.Entry
}

// budgetRespected holds when no eviction, preemption, planned reboot or delete
// by a drain takes a workload below its disruption budget.
func budgetRespected(c *invariants.Checker) {
	// A budget is counted from its first disruption on.
	tallies := map[types.UID]*countedBudget{}
	counted := func(pod *corev1.Pod, visit func(*policyv1.PodDisruptionBudget, *countedBudget)) {
		if pod == nil {
			return
		}
		for _, budget := range kube.Budgets.Selecting(c.View, pod.Namespace, pod.Labels) {
			if t := tallies[budget.UID]; t != nil && t.Generation == budget.Generation {
				visit(budget, t)
			}
		}
	}
	c.Workloads.OnPod = append(c.Workloads.OnPod, func(old, pod *corev1.Pod) {
		if len(tallies) == 0 {
			return
		}
		counted(old, func(_ *policyv1.PodDisruptionBudget, t *countedBudget) { t.Add(c.Monitor, old, -1) })
		counted(pod, func(budget *policyv1.PodDisruptionBudget, t *countedBudget) {
			if t.Add(c.Monitor, pod, 1); len(t.breaches) > 0 && t.Healthy >= t.Needs(budget) {
				for _, breach := range t.breaches {
					c.Close(breach)
				}
				t.breaches = nil
			}
		})
	})
	c.Workloads.OnLoss = append(c.Workloads.OnLoss, func(w *invariants.Workload, l invariants.Loss) {
		if l.How != invariants.Evicted && l.How != invariants.DrainDeleted && l.How != invariants.Forced && l.How != invariants.Preempted && l.How != invariants.Rebooted {
			return
		}
		for _, budget := range kube.Budgets.Selecting(c.View, l.Pod.Namespace, l.Pod.Labels) {
			t := tallies[budget.UID]
			if t == nil || t.Generation != budget.Generation {
				t = &countedBudget{BudgetCount: c.CountBudget(budget)}
				tallies[budget.UID] = t
			}
			c.Checked(kube.KeyOf(budget).String())
			// A pod that went at once still counts towards the scale.
			t.Members[w]++
			if needs := t.Needs(budget); t.Healthy < needs {
				t.breaches = append(t.breaches, c.Open(breach(c, w, l, budget, needs, t.Healthy)))
			}
			if t.Members[w]--; t.Members[w] == 0 {
				delete(t.Members, w)
			}
		}
	})
}

func breach(c *invariants.Checker, w *invariants.Workload, l invariants.Loss, budget *policyv1.PodDisruptionBudget, needs, healthy int) invariants.Finding {
	f := invariants.Finding{
		Subject: w.Subject, Node: l.Pod.Spec.NodeName, Causes: c.CausesOf(w.Losses), Warning: c.Unpromised(w),
		Message: fmt.Sprintf("%s, which left %s where %s needs %d", invariants.TellLosses([]invariants.Loss{l}), invariants.Counted(healthy, "healthy pod"), kube.KeyOf(budget), needs),
	}
	switch {
	case l.How == invariants.Preempted:
		f.Advice = advice.ForPreemption
	case l.How == invariants.Forced:
		f.Advice = advice.ForForcedDrain
	case l.How == invariants.DrainDeleted:
		f.Advice = "A drain must use the eviction API, and wait while that refuses."
	case l.How == invariants.Rebooted && w.Key.Kind == kube.DaemonSets.Kind:
		f.Warning = true
		f.Advice = "No drain consults a budget for a DaemonSet's pods, so this one protects nothing: limit how many nodes are updated at once."
	case l.How == invariants.Rebooted:
		f.Advice = advice.ForReboot(c.Monitor, w)
	default:
		f.Advice = "The eviction was granted on a budget status that was out of date. Check that the disruption controller keeps up."
		if c.Disturbed(c.Now()-invariants.Staleness, faults.Blinds) {
			f.Warning = true
		}
	}
	if w.Old && !w.WholeAtStart && w.AtStart < needs {
		f.Warning = true
		f.Message += "; it was below the budget before the update"
	}
	return f
}
