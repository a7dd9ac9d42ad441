package invariants

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
)

// BudgetCount is our own count of the pods under a budget. The budget's status is not
// evidence: it is what a wrong eviction would have been granted on.
type BudgetCount struct {
	Generation int64
	Healthy    int
	// Members has how many pods each workload has under the budget.
	Members map[*Workload]int
}

func (mon *Monitor) CountBudget(budget *policyv1.PodDisruptionBudget) *BudgetCount {
	t := &BudgetCount{Generation: budget.Generation, Members: map[*Workload]int{}}
	for _, pod := range kube.Pods.Select(mon.View, budget.Namespace, budget.Spec.Selector) {
		t.Add(mon, pod, 1)
	}
	return t
}

func (t *BudgetCount) Add(mon *Monitor, pod *corev1.Pod, n int) {
	if Serving(pod) {
		t.Healthy += n
	}
	if w := mon.Workloads.Of(pod); w != nil {
		if t.Members[w] += n; t.Members[w] <= 0 {
			delete(t.Members, w)
		}
	}
}

// Scale is how many replicas the budget's workloads want. A bare pod adds nothing.
func (t *BudgetCount) Scale() (scale int) {
	for w := range t.Members { // any order
		if !w.Bare() && !w.Retired {
			scale += w.wanted()
		}
	}
	return scale
}

// Needs is how many healthy pods a budget asks for.
func (t *BudgetCount) Needs(budget *policyv1.PodDisruptionBudget) int {
	if limit := budget.Spec.MinAvailable; limit != nil {
		needs, _ := intstr.GetScaledValueFromIntOrPercent(limit, t.Scale(), true)
		return needs
	}
	if limit := budget.Spec.MaxUnavailable; limit != nil {
		scale := t.Scale()
		spare, _ := intstr.GetScaledValueFromIntOrPercent(limit, scale, true)
		return max(scale-spare, 0)
	}
	return 0
}
