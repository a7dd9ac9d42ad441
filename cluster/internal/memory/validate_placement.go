package memory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/objects"
)

func (c *checker) placement(at *field.Path, spec *corev1.PodSpec) {
	for i, toleration := range spec.Tolerations {
		var problem string
		switch exists := toleration.Operator == corev1.TolerationOpExists; {
		case !exists && toleration.Operator != "" && toleration.Operator != corev1.TolerationOpEqual:
			problem = "operator must be Equal or Exists"
		case !exists && toleration.Key == "":
			problem = "operator must be Exists when `key` is empty, which means \"match all values and all keys\""
		case exists && toleration.Value != "":
			problem = "value must be empty when `operator` is 'Exists'"
		case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
			problem = "effect must be 'NoExecute' when `tolerationSeconds` is set"
		case toleration.Effect != "" && !slices.Contains(taintEffects, toleration.Effect):
			problem = "effect must be NoSchedule, PreferNoSchedule or NoExecute"
		case toleration.Key != "" && !plainKey(toleration.Key) && len(validation.IsQualifiedName(toleration.Key)) > 0:
			problem = "key must be a valid label key"
		case toleration.Value != "" && len(validation.IsValidLabelValue(toleration.Value)) > 0:
			problem = "value must be a valid label value"
		default:
			continue
		}
		c.add(field.Invalid(at.Child("tolerations").Index(i), toleration, problem))
	}
	if spec.Affinity != nil {
		c.affinity(at.Child("affinity"), spec.Affinity)
	}
	var spreads []string
	for i := range spec.TopologySpreadConstraints {
		c.spread(at.Child("topologySpreadConstraints").Index(i), &spec.TopologySpreadConstraints[i], &spreads)
	}
}

func (c *checker) spread(at *field.Path, constraint *corev1.TopologySpreadConstraint, seen *[]string) {
	c.check(constraint.MaxSkew > 0, at.Child("maxSkew"), constraint.MaxSkew, "must be greater than zero")
	c.require(constraint.TopologyKey != "", at.Child("topologyKey"))
	oneOf(c, at.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	c.unique(at, seen, constraint.TopologyKey+", "+string(constraint.WhenUnsatisfiable))
	if least := constraint.MinDomains; least != nil {
		c.check(*least > 0 && constraint.WhenUnsatisfiable == corev1.DoNotSchedule, at.Child("minDomains"), *least,
			"must be greater than zero, and can only be used with DoNotSchedule")
	}
	optionalOneOf(c, at, "nodeAffinityPolicy", constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	optionalOneOf(c, at, "nodeTaintsPolicy", constraint.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	c.podSelector(at, constraint.LabelSelector, len(constraint.MatchLabelKeys))
}

// podSelector checks a selector that the pod's own labels, of so many keys, are to extend.
func (c *checker) podSelector(at *field.Path, selector *metav1.LabelSelector, keys int) {
	c.selector(at.Child("labelSelector"), selector)
	c.forbid(selector == nil && keys > 0, at.Child("matchLabelKeys"), "must not be specified when labelSelector is not set")
}

func (c *checker) affinity(at *field.Path, affinity *corev1.Affinity) {
	weight := func(weight int32) {
		c.check(weight >= 1 && weight <= 100, at.Child("weight"), weight, "must be in the range 1-100")
	}
	for _, term := range objects.AffinityTerms(affinity) {
		c.key(at.Child("topologyKey"), term.TopologyKey)
		c.podSelector(at, term.LabelSelector, len(term.MatchLabelKeys)+len(term.MismatchLabelKeys))
		c.selector(at.Child("namespaceSelector"), term.NamespaceSelector)
		for _, namespace := range term.Namespaces {
			c.label(at.Child("namespaces"), namespace)
		}
	}
	for _, side := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		for _, term := range ptr.Deref(side, corev1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			weight(term.Weight)
		}
	}
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	for _, term := range nodes.PreferredDuringSchedulingIgnoredDuringExecution {
		weight(term.Weight)
		c.nodeTerm(at, term.Preference)
	}
	if required := nodes.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		c.require(len(required.NodeSelectorTerms) > 0, at.Child("nodeAffinity", "nodeSelectorTerms"))
		for _, term := range required.NodeSelectorTerms {
			c.nodeTerm(at, term)
		}
	}
}

func (c *checker) nodeTerm(at *field.Path, term corev1.NodeSelectorTerm) {
	for _, match := range term.MatchFields {
		c.check(match.Key == metav1.ObjectNameField && len(match.Values) == 1 &&
			(match.Operator == corev1.NodeSelectorOpIn || match.Operator == corev1.NodeSelectorOpNotIn),
			at.Child("nodeAffinity", "matchFields"), match.Key, "must be metadata.name, with In or NotIn and one value")
	}
	for _, expression := range term.MatchExpressions {
		c.key(at.Child("nodeAffinity", "matchExpressions"), expression.Key)
		var fits bool
		switch values := len(expression.Values); expression.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			fits = values > 0
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			fits = values == 0
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			fits = values == 1
		}
		c.check(fits, at.Child("nodeAffinity", "matchExpressions").Key(expression.Key), expression.Operator, "is unknown, or has the wrong number of values")
	}
}

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
