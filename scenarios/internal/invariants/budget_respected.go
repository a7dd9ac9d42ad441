package invariants

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
)

// tally is our own count of the pods under a budget. The budget's status is not
// evidence: it is what a wrong eviction would have been granted on.
type tally struct {
	generation int64
	healthy    int
	// members has how many pods each workload has under the budget.
	members  map[*workload]int
	breaches []*entry
}

func (p *Panel) newTally(budget *policyv1.PodDisruptionBudget) *tally {
	t := &tally{generation: budget.Generation, members: map[*workload]int{}}
	for _, pod := range kube.Pods.Select(p.in.View, budget.Namespace, budget.Spec.Selector) {
		t.add(p, pod, 1)
	}
	return t
}

func (t *tally) add(p *Panel, pod *corev1.Pod, n int) {
	if serving(pod) {
		t.healthy += n
	}
	if w := p.census.of(pod); w != nil {
		if t.members[w] += n; t.members[w] <= 0 {
			delete(t.members, w)
		}
	}
}

// scale is how many replicas the budget's workloads want. A bare pod adds nothing.
func (t *tally) scale() (scale int) {
	for w := range t.members { // any order
		if !w.bare() && !w.retired {
			scale += w.wanted()
		}
	}
	return scale
}

// needs is how many healthy pods a budget asks for.
func (t *tally) needs(budget *policyv1.PodDisruptionBudget) int {
	if limit := budget.Spec.MinAvailable; limit != nil {
		needs, _ := intstr.GetScaledValueFromIntOrPercent(limit, t.scale(), true)
		return needs
	}
	if limit := budget.Spec.MaxUnavailable; limit != nil {
		scale := t.scale()
		spare, _ := intstr.GetScaledValueFromIntOrPercent(limit, scale, true)
		return max(scale-spare, 0)
	}
	return 0
}

// budgetRespected holds when no eviction, preemption, planned reboot or delete
// by a drain takes a workload below its disruption budget.
func budgetRespected(j *judge) {
	// A budget is counted from its first disruption on.
	tallies := map[types.UID]*tally{}
	counted := func(pod *corev1.Pod, visit func(*policyv1.PodDisruptionBudget, *tally)) {
		if pod == nil {
			return
		}
		for _, budget := range kube.Budgets.Selecting(j.in.View, pod.Namespace, pod.Labels) {
			if t := tallies[budget.UID]; t != nil && t.generation == budget.Generation {
				visit(budget, t)
			}
		}
	}
	j.census.onPod = append(j.census.onPod, func(old, pod *corev1.Pod) {
		if len(tallies) == 0 {
			return
		}
		counted(old, func(_ *policyv1.PodDisruptionBudget, t *tally) { t.add(j.Panel, old, -1) })
		counted(pod, func(budget *policyv1.PodDisruptionBudget, t *tally) {
			if t.add(j.Panel, pod, 1); len(t.breaches) > 0 && t.healthy >= t.needs(budget) {
				for _, breach := range t.breaches {
					j.close(breach)
				}
				t.breaches = nil
			}
		})
	})
	j.census.onLoss = append(j.census.onLoss, func(w *workload, l loss) {
		if l.how != evicted && l.how != drainDeleted && l.how != preempted && l.how != rebooted {
			return
		}
		for _, budget := range kube.Budgets.Selecting(j.in.View, l.pod.Namespace, l.pod.Labels) {
			t := tallies[budget.UID]
			if t == nil || t.generation != budget.Generation {
				t = j.newTally(budget)
				tallies[budget.UID] = t
			}
			j.Checked(kube.KeyOf(budget).String())
			// A pod that went at once still counts towards the scale.
			t.members[w]++
			if needs := t.needs(budget); t.healthy < needs {
				t.breaches = append(t.breaches, j.open(breach(j, w, l, budget, needs, t.healthy)))
			}
			if t.members[w]--; t.members[w] == 0 {
				delete(t.members, w)
			}
		}
	})
}

func breach(j *judge, w *workload, l loss, budget *policyv1.PodDisruptionBudget, needs, healthy int) finding {
	f := finding{
		subject: w.subject, node: l.pod.Spec.NodeName, causes: j.story(w.losses), warning: j.unpromised(w),
		message: fmt.Sprintf("%s, which left %s where %s needs %d", tell([]loss{l}), counted(healthy, "healthy pod"), kube.KeyOf(budget), needs),
	}
	switch {
	case l.how == preempted:
		f.advice = preemptionAdvice
	case l.how == drainDeleted:
		f.advice = "A drain must use the eviction API, and wait while that refuses."
	case l.how == rebooted && w.key.Kind == kube.DaemonSets.Kind:
		f.warning = true
		f.advice = "No drain consults a budget for a DaemonSet's pods, so this one protects nothing: limit how many nodes are updated at once."
	case l.how == rebooted:
		f.advice = j.rebootAdvice(w)
	default:
		f.advice = "The eviction was granted on a budget status that was out of date. Check that the disruption controller keeps up."
		if j.disturbed(j.now()-staleness, blindingFaults) {
			f.warning = true
		}
	}
	if w.old && !w.wholeAtStart && w.atStart < needs {
		f.warning = true
		f.message += "; it was below the budget before the update"
	}
	return f
}
