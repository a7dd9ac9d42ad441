package admission

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// MatchRule finds the version in which a rule matches the request: its own or,
// unless the policy is Exact, another that the resource is served in.
func (r Review) MatchRule(rule admissionv1.RuleWithOperations, policy *admissionv1.MatchPolicyType) (version string, matches bool) {
	// Most requests are about something else, and are told apart without allocating.
	if !lists(rule.APIGroups, r.Kind.Group) {
		return "", false
	}
	operation, subresource := r.operation()
	matchesIn := func(version string) bool {
		namespace := r.Namespace
		if r.Kind == kube.Namespaces.GroupKind {
			namespace = r.Name
		}
		matcher := rules.Matcher{Rule: rule, Attr: admission.NewAttributesRecord(nil, nil, r.Kind.WithVersion(version), namespace, r.Name,
			r.Served.GroupResource().WithVersion(version), subresource, operation, nil, false, nil)}
		return matcher.Matches()
	}
	if matchesIn(r.Served.Version) {
		return r.Served.Version, true
	}
	if ptr.Deref(policy, admissionv1.Equivalent) == admissionv1.Equivalent {
		for _, other := range r.Kinds.Versions(r.Kind) {
			if other != r.Served && matchesIn(other.Version) {
				return other.Version, true
			}
		}
	}
	return "", false
}

func lists(patterns []string, value string) bool {
	return slices.Contains(patterns, "*") || slices.Contains(patterns, value)
}

// SelectsNamespace reports whether a namespace selector lets the request through. Nil does.
func (r Review) SelectsNamespace(selector *metav1.LabelSelector) bool {
	switch {
	case selector == nil:
		return true
	case r.Kind == kube.Namespaces.GroupKind:
		labels := map[string]string{corev1.LabelMetadataName: r.Name}
		if _, subresource := r.operation(); r.Next != nil && subresource == "" {
			maps.Copy(labels, r.Next.GetLabels())
		} else if r.Before != nil {
			maps.Copy(labels, r.Before.GetLabels())
		}
		return kube.Matches(selector, labels)
	case r.Namespace == "":
		return true
	}
	namespace := kube.Namespaces.Get(r.View, "", r.Namespace)
	return namespace != nil && kube.Matches(selector, namespace.Labels)
}

// SelectsObject reports whether an object selector matches the new object or the old one. Nil does.
func (r Review) SelectsObject(selector *metav1.LabelSelector) bool {
	selects := func(object kube.Object) bool { return object != nil && kube.Matches(selector, object.GetLabels()) }
	return selector == nil || selects(r.object()) || selects(r.old())
}

// matchResources is the whole test of a policy's constraints or of a binding's.
func (r Review) matchResources(match *admissionv1.MatchResources) (version string, matches bool) {
	if match == nil {
		return r.Served.Version, true
	}
	first := func(rules []admissionv1.NamedRuleWithOperations) (version string, matches bool) {
		for _, rule := range rules {
			if len(rule.ResourceNames) > 0 && !slices.Contains(rule.ResourceNames, r.Name) {
				continue
			}
			if in, ok := r.MatchRule(rule.RuleWithOperations, match.MatchPolicy); ok && (!matches || in == r.Served.Version) {
				version, matches = in, true
			}
		}
		return version, matches
	}
	if version, matches = first(match.ResourceRules); len(match.ResourceRules) == 0 {
		version, matches = r.Served.Version, true
	}
	if !matches || !r.SelectsNamespace(match.NamespaceSelector) || !r.SelectsObject(match.ObjectSelector) {
		return "", false
	}
	_, excluded := first(match.ExcludeResourceRules)
	return version, !excluded
}
