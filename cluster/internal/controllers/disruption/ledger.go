package disruption

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// ledger counts the pods under one generation of a budget as they change, so
// that a sync need not look at them all.
type ledger struct {
	pods, serving, bare int32
	// owners are in the order of their names.
	owners []owner
}

// owner is a controller of some of a budget's pods.
type owner struct {
	ref          *metav1.OwnerReference
	pods, active int32
}

func (c *controller) ledgerOf(budget *policyv1.PodDisruptionBudget) *ledger {
	l := c.ledgers[budget.UID]
	if l == nil {
		l = &ledger{}
		for _, pod := range kube.Pods.Select(c.env.View, budget.Namespace, budget.Spec.Selector) {
			l.count(pod, 1)
		}
		c.ledgers[budget.UID] = l
	}
	return l
}

func (l *ledger) count(pod *corev1.Pod, step int32) {
	if l.pods += step; kube.PodServing(pod) {
		l.serving += step
	}
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		l.bare += step
		return
	}
	at, found := slices.BinarySearchFunc(l.owners, ref, func(o owner, ref *metav1.OwnerReference) int {
		return cmp.Or(cmp.Compare(o.ref.Name, ref.Name), cmp.Compare(o.ref.UID, ref.UID))
	})
	if !found {
		l.owners = slices.Insert(l.owners, at, owner{ref: ref})
	}
	o := &l.owners[at]
	if o.pods += step; control.PodActive(pod) {
		o.active += step
	}
	if o.pods == 0 {
		l.owners = slices.Delete(l.owners, at, at+1)
	}
}

// podChanged wakes the budgets of a pod, and keeps their ledgers up.
func (c *controller) podChanged(old, pod *corev1.Pod) {
	if old != nil && pod != nil && !control.PodChanged(old, pod) {
		return
	}
	var budgets []kube.Object
	for i, version := range [...]*corev1.Pod{old, pod} {
		if version == nil {
			continue
		}
		if version == old || old == nil || !objects.SameLabels(old.Labels, pod.Labels) {
			budgets = c.env.View.Selecting(kube.Budgets.GroupKind, version.Namespace, version.Labels)
		}
		for _, budget := range budgets {
			if l := c.ledgers[budget.GetUID()]; l != nil {
				l.count(version, int32(2*i-1))
			}
			c.loop.Add(control.NameOf(budget))
		}
	}
}
