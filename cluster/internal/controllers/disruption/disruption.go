// Package disruption works out how many evictions each PodDisruptionBudget allows.
package disruption

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// evictionTimeout is how long an evicted pod is expected to start terminating.
const evictionTimeout = 2 * time.Minute

type controller struct {
	env  *control.Env
	loop *control.Loop
	// mostPods is, for each budget, the most pods seen of each owner that has no known scale.
	mostPods map[types.UID]map[types.UID]int32
	ledgers  map[types.UID]*ledger
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{mostPods: map[types.UID]map[types.UID]int32{}, ledgers: map[types.UID]*ledger{}}
	c.loop = control.NewLoop(env, kube.Budgets.GroupKind, c.sync)
	c.env = c.loop.Env
	kube.Pods.Watch(env.View, c.podChanged)
	kube.Budgets.Watch(env.View, func(old, updated *policyv1.PodDisruptionBudget) {
		if old != nil && (updated == nil || updated.UID != old.UID || updated.Generation != old.Generation) {
			delete(c.mostPods, old.UID)
			delete(c.ledgers, old.UID)
		}
	})
	c.watchScales()
}

func (c *controller) wake(namespace string, podLabels map[string]string) {
	for _, budget := range c.env.View.Selecting(kube.Budgets.GroupKind, namespace, podLabels) {
		c.loop.Add(control.NameOf(budget))
	}
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	budget := kube.Budgets.Get(c.env.View, name.Namespace, name.Name)
	if budget == nil {
		return nil
	}
	pods := c.ledgerOf(budget)
	status := budget.Status
	var err error
	if status.ExpectedPods, status.DesiredHealthy, err = c.demand(budget, pods); err != nil {
		// Nothing else is touched, so the generation stays unobserved.
		status = budget.Status
		status.DisruptionsAllowed = 0
		return c.report(budget, status, policyv1.SyncFailedReason, err.Error())
	}
	status.ObservedGeneration = budget.Generation
	var leaving int32
	status.DisruptedPods, leaving = c.stillDisrupted(budget)
	allow(&status, pods.serving-leaving)
	if (status.DisruptionsAllowed > budget.Status.DisruptionsAllowed || status.CurrentHealthy > budget.Status.CurrentHealthy) && c.env.Lags(kube.Pods.GroupKind) {
		// The view can show pods that have been evicted since.
		confirmed, _ := c.env.StillServing(slices.DeleteFunc(kube.Pods.Select(c.env.View, budget.Namespace, budget.Spec.Selector), func(pod *corev1.Pod) bool {
			_, disrupted := status.DisruptedPods[pod.Name]
			return disrupted
		}))
		allow(&status, int32(confirmed))
	}
	if status.DisruptionsAllowed > 0 {
		return c.report(budget, status, policyv1.SufficientPodsReason, "")
	}
	return c.report(budget, status, policyv1.InsufficientPodsReason, "")
}

func allow(status *policyv1.PodDisruptionBudgetStatus, healthy int32) {
	status.CurrentHealthy, status.DisruptionsAllowed = healthy, 0
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
}

// demand returns how many pods there should be, and how many must be healthy.
func (c *controller) demand(budget *policyv1.PodDisruptionBudget, pods *ledger) (expected, desired int32, err error) {
	switch spec := &budget.Spec; {
	case spec.MaxUnavailable != nil:
		expected, err = c.scale(budget, pods)
		return expected, max(0, expected-control.Scaled(spec.MaxUnavailable, expected, true)), err
	case spec.MinAvailable == nil:
		return 0, 0, nil
	case spec.MinAvailable.Type == intstr.Int:
		return pods.pods, spec.MinAvailable.IntVal, nil
	default:
		expected, err = c.scale(budget, pods)
		return expected, control.Scaled(spec.MinAvailable, expected, true), err
	}
}

// stillDisrupted keeps the evictions whose pods are yet to be seen terminating, and counts those that serve.
func (c *controller) stillDisrupted(budget *policyv1.PodDisruptionBudget) (kept map[string]metav1.Time, serving int32) {
	soonest := evictionTimeout
	for name, evicted := range budget.Status.DisruptedPods { // any order
		pod := kube.Pods.Get(c.env.View, budget.Namespace, name)
		left := evicted.Add(evictionTimeout).Sub(c.env.Kernel().Now())
		if pod == nil || pod.DeletionTimestamp != nil || left <= 0 || !kube.Matches(budget.Spec.Selector, pod.Labels) {
			continue
		}
		if kept == nil {
			kept = map[string]metav1.Time{}
		}
		if kept[name], soonest = evicted, min(soonest, left); kube.PodServing(pod) {
			serving++
		}
	}
	if kept != nil {
		c.loop.AddAfter(control.NameOf(budget), soonest)
	}
	return kept, serving
}

func (c *controller) report(budget *policyv1.PodDisruptionBudget, status policyv1.PodDisruptionBudgetStatus, reason, message string) error {
	condition := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: reason, Message: message,
		ObservedGeneration: status.ObservedGeneration, LastTransitionTime: c.env.Now(),
	}
	if status.DisruptionsAllowed > 0 {
		condition.Status = metav1.ConditionTrue
	}
	status.Conditions = slices.Clone(status.Conditions)
	old := &budget.Status
	if !meta.SetStatusCondition(&status.Conditions, condition) && status.ObservedGeneration == old.ObservedGeneration &&
		status.ExpectedPods == old.ExpectedPods && status.DesiredHealthy == old.DesiredHealthy && status.CurrentHealthy == old.CurrentHealthy &&
		status.DisruptionsAllowed == old.DisruptionsAllowed && len(status.DisruptedPods) == len(old.DisruptedPods) {
		return nil
	}
	note := message
	if note == "" {
		note = fmt.Sprintf("needs %d healthy pods and has %d, so allows %d", status.DesiredHealthy, status.CurrentHealthy, status.DisruptionsAllowed)
	}
	next := *budget
	next.Status = status
	_, err := control.Send(c.env, kube.UpdateStatus, &next, note)
	return err
}
