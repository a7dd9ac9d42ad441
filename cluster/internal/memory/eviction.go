package memory

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

func (d *decider) evict(r *backend.Request) ([]kube.Change, error) {
	if err := d.checkNamespace(r, true); err != nil {
		return nil, err
	}
	if err := d.policies.Check(d.review(r, nil)); err != nil {
		return nil, err
	}
	pod, found := r.Before.(*corev1.Pod)
	if !found {
		return nil, notFound(r)
	}
	changes, excused, err := d.spendBudget(r, pod)
	if err != nil {
		return nil, err
	}
	if wanted := r.DeleteOptions.Preconditions; excused && wanted != nil {
		// The server asks instead for the version in which it saw the pod unready.
		own := *r
		own.DeleteOptions.Preconditions, r = &metav1.Preconditions{UID: wanted.UID}, &own
	}
	if err := checkPreconditions(r); err != nil {
		return nil, err
	}
	marked, stays := terminate(r, pod).(*corev1.Pod)
	if !stays {
		if err := checkRemoval(r); err != nil {
			return nil, err
		}
		return append(changes, changed(r, nil)...), nil
	}
	untouched := marked == pod
	if untouched {
		marked = new(*pod)
	}
	marked.Status.Conditions = withCondition(pod.Status.Conditions, r.Now, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
		Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
	})
	if untouched && objects.SameStatus(marked, pod) {
		return changes, nil
	}
	return append(changes, changed(r, marked)...), nil
}

// spendBudget returns the change to the pod's disruption budget, if the
// eviction needs one, or the budget's refusal. A pod may be excused for being unready.
func (d *decider) spendBudget(r *backend.Request, pod *corev1.Pod) (_ []kube.Change, excused bool, _ error) {
	if kube.PodFinished(pod) || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
		return nil, false, nil
	}
	budgets := kube.Budgets.Selecting(d.View, pod.Namespace, pod.Labels)
	if len(budgets) == 0 {
		return nil, false, nil
	}
	if len(budgets) > 1 {
		return nil, false, bareError("This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.")
	}
	budget := budgets[0]
	status := &budget.Status
	if !kube.PodReady(pod) && (ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0) {
		return nil, true, nil
	}
	if status.ObservedGeneration < budget.Generation {
		return nil, false, overBudget(10, "The disruption budget %s is still being processed by the server.", budget.Name)
	}
	if status.DisruptionsAllowed <= 0 {
		return nil, false, overBudget(0, "The disruption budget %s needs %d healthy pods and has %d currently",
			budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	}
	spent := *budget
	spent.Status.DisruptionsAllowed--
	spent.Status.DisruptedPods = with(status.DisruptedPods, pod.Name, r.Now)
	if spent.Status.DisruptionsAllowed == 0 {
		spent.Status.Conditions = slices.Clone(status.Conditions)
		meta.SetStatusCondition(&spent.Status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: r.Now,
		})
	}
	return []kube.Change{{Kind: kube.Budgets.GroupKind, Old: budget, New: &spent}}, false, nil
}

func overBudget(retryAfter int, format string, values ...any) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfter)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: fmt.Sprintf(format, values...)}}
	return err
}
