package defects

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

var _ = register(Defect{
	Name:    "unprotected-prometheus",
	Summary: "a StatefulSet of two replicas ships with no disruption budget, and only prefers to be on two nodes",
	Report:  "Red Hat bug 1933847",
	Rewrite: unprotect,
})

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

// unprotect takes both protections from each pair that has both.
func unprotect(input []*unstructured.Unstructured, object *unstructured.Unstructured) *unstructured.Unstructured {
	switch kube.KindOf(object) {
	case kube.Budgets.GroupKind:
		if slices.ContainsFunc(input, func(set *unstructured.Unstructured) bool { return protects(object, set) }) {
			return nil
		}
	case kube.StatefulSets.GroupKind:
		if slices.ContainsFunc(input, func(budget *unstructured.Unstructured) bool { return protects(budget, object) }) {
			return onlyPreferring(object)
		}
	}
	return object
}

// protects reports whether these are a budget and a pair that it covers, and
// the pair has required anti-affinity.
func protects(budgetObject, setObject *unstructured.Unstructured) bool {
	if kube.KindOf(budgetObject) != kube.Budgets.GroupKind || kube.KindOf(setObject) != kube.StatefulSets.GroupKind ||
		budgetObject.GetNamespace() != setObject.GetNamespace() {
		return false
	}
	budget, isBudget := typedAs[*policyv1.PodDisruptionBudget](budgetObject)
	set, isSet := typedAs[*appsv1.StatefulSet](setObject)
	if !isBudget || !isSet || set.Spec.Replicas == nil || *set.Spec.Replicas != 2 {
		return false
	}
	affinity := set.Spec.Template.Spec.Affinity
	return affinity != nil && affinity.PodAntiAffinity != nil &&
		len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 &&
		kube.Matches(budget.Spec.Selector, set.Spec.Template.Labels)
}

// typedAs leaves a malformed object to be refused where it is applied.
func typedAs[T kube.Object](object *unstructured.Unstructured) (T, bool) {
	decoded, err := manifest.Typed(manifest.Convert(object))
	typed, ok := decoded.(T)
	return typed, ok && err == nil
}

func onlyPreferring(set *unstructured.Unstructured) *unstructured.Unstructured {
	set = set.DeepCopy()
	found, _, _ := unstructured.NestedFieldNoCopy(set.Object, "spec", "template", "spec", "affinity", "podAntiAffinity")
	antiAffinity := found.(map[string]any)
	preferred, _ := antiAffinity[preferredTerms].([]any)
	for _, term := range antiAffinity[requiredTerms].([]any) {
		preferred = append(preferred, map[string]any{"weight": int64(100), "podAffinityTerm": term})
	}
	antiAffinity[preferredTerms] = preferred
	delete(antiAffinity, requiredTerms)
	return set
}
