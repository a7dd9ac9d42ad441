package advice

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// ForKeptPod says what keeps a pod on its node at the moment that a tool gives up
// on it, or will not begin. Unlike in a hang, the cause may be one that would
// have passed: the finding then has no advice.
func ForKeptPod(mon *invariants.Monitor, pod *corev1.Pod, budgeted bool) invariants.Finding {
	if pod = kube.Pods.Get(mon.View, pod.Namespace, pod.Name); pod == nil {
		return invariants.Finding{}
	}
	evictions, budgets := mon.Nodes.State(pod.Spec.NodeName).Evictions, kube.Budgets.Selecting(mon.View, pod.Namespace, pod.Labels)
	tried := slices.IndexFunc(evictions, func(e *invariants.Eviction) bool { return e.Pod.UID == pod.UID })
	if budgeted && len(budgets) == 1 && kube.PodReady(pod) {
		if count := mon.CountBudget(budgets[0]); count.Needs(budgets[0]) < count.Scale() {
			if d, losses := missingUnder(mon, budgets[0], pod); d.Pod != nil && starting(d) {
				return invariants.Finding{
					Causes:  mon.CausesOf(losses),
					Message: fmt.Sprintf("%s lets pod %s go only when the replacement %s is ready, which is still starting", kube.KeyOf(budgets[0]), pod.Name, d.Pod.Name),
				}
			}
		}
	}
	switch {
	case tried >= 0:
		e := *evictions[tried]
		e.Pod = pod
		return ForBlocker(mon, invariants.Blocker{Eviction: e})
	case budgeted && len(budgets) > 1:
		f := invariants.Finding{Message: "the eviction API refuses such a pod", Advice: "Keep one budget for each pod: delete the others, or narrow their selectors."}
		for _, budget := range budgets[1:] {
			f.Edits = append(f.Edits, deleting(kube.KeyOf(budget)))
		}
		return f
	case budgeted && len(budgets) == 1:
		why, f := diagnoseBudget(mon, pod, budgets[0])
		f.Message = why
		return throughOperator(mon, pod, f)
	case !kube.PodReady(pod) && pod.DeletionTimestamp == nil:
		d := mon.Workloads.DiagnosePod(mon.Workloads.Of(pod), pod)
		return invariants.Finding{Message: d.Detail, Causes: d.Causes, Advice: ForMessage(d.Detail)}
	}
	return invariants.Finding{}
}

// starting reports whether a pod has a node, and nothing is known to be wrong with it.
func starting(d invariants.Diagnosis) bool {
	return d.Pod.Spec.NodeName != "" && d.Pod.DeletionTimestamp == nil && len(d.Causes) == 0 &&
		!slices.ContainsFunc(d.Pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
}
