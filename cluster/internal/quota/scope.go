package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// Scopes returns a quota's scopes and its selector's in one form.
func Scopes(spec *corev1.ResourceQuotaSpec) (scopes []corev1.ScopedResourceSelectorRequirement) {
	for _, scope := range spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return append(scopes, ptr.Deref(spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions...)
}

// InScope reports whether a quota's scopes select an object.
func InScope(spec *corev1.ResourceQuotaSpec, object kube.Object) bool {
	return !slices.ContainsFunc(Scopes(spec), func(scope corev1.ScopedResourceSelectorRequirement) bool {
		switch object := object.(type) {
		case *corev1.Pod:
			return !podInScope(scope, &object.Spec)
		case *corev1.PersistentVolumeClaim:
			return scope.ScopeName != corev1.ResourceQuotaScopeVolumeAttributesClass || !selects(scope, ptr.Deref(object.Spec.VolumeAttributesClassName, ""))
		}
		return true
	})
}

func podInScope(scope corev1.ScopedResourceSelectorRequirement, spec *corev1.PodSpec) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return objects.QualityOfService(spec) == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return objects.QualityOfService(spec) != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(scope, spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(objects.AffinityTerms(spec.Affinity), func(term *corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	default:
		return false
	}
}

// selects tests the name of a class, which is empty if the object has none.
func selects(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return class != "" && slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return class == "" || !slices.Contains(scope.Values, class)
	default:
		return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
}
