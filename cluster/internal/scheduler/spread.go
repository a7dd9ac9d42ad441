package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// spreadRule is a topology spread constraint, with the pods in each domain.
type spreadRule struct {
	sums
	constraint *corev1.TopologySpreadConstraint
	// most is how many pods a domain may hold before this one comes.
	most int32
}

func (a *attempt) spreadRules(constraints []corev1.TopologySpreadConstraint, when corev1.UnsatisfiableConstraintAction) []spreadRule {
	var rules []spreadRule
	for i := range constraints {
		if constraint := &constraints[i]; constraint.WhenUnsatisfiable == when {
			rules = append(rules, spreadRule{sums: sums{topology: a.topology(constraint.TopologyKey)}, constraint: constraint})
		}
	}
	own := len(a.pod.object.Spec.TopologySpreadConstraints) > 0
	for i := range rules {
		rule := &rules[i]
		honorsAffinity := ptr.Deref(rule.constraint.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
		honorsTaints := ptr.Deref(rule.constraint.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
		eligible := func(n *node) bool {
			return (!own || labelledFor(rules, n)) && (!honorsAffinity || a.selects(n)) && (!honorsTaints || a.tolerates(n))
		}
		selector := matchesNothing
		if given := rule.constraint.LabelSelector; given != nil {
			selector = withOwnLabels(given, a.pod.object, rule.constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
		}
		// kube-scheduler counts no pods for an empty selector.
		if selector != matchesNothing && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
			rule.add(a.consult(a.group(a.pod.object.Namespace, selector, true)), 1, eligible)
		}
		if when == corev1.DoNotSchedule {
			a.honorsTaints = a.honorsTaints || honorsTaints
			rule.most = rule.fewest(a.ordered(), eligible) + rule.constraint.MaxSkew
			if kube.Matches(selector, a.pod.object.Labels) {
				rule.most--
			}
		}
	}
	return rules
}

func labelledFor(rules []spreadRule, n *node) bool {
	for i := range rules {
		if rules[i].domain[n.id] == 0 {
			return false
		}
	}
	return true
}

// fewest returns the number of pods in the emptiest domain that has an eligible node.
func (rule *spreadRule) fewest(nodes []*node, eligible func(*node) bool) int32 {
	if rule.in == nil {
		return 0
	}
	fewest, domains, seen := int32(math.MaxInt32), int32(0), make([]bool, rule.size())
	for _, n := range nodes {
		if domain := rule.domain[n.id]; !seen[domain] && eligible(n) {
			seen[domain], domains, fewest = true, domains+1, min(fewest, rule.in[domain])
			if fewest == 0 || int(domains) == len(rule.values) {
				break
			}
		}
	}
	if domains < max(ptr.Deref(rule.constraint.MinDomains, 1), 1) {
		return 0
	}
	return fewest
}

func filterSpread(rules []spreadRule, n *node) reason {
	for i := range rules {
		if rule := &rules[i]; rule.domain[n.id] == 0 {
			return spreadLabelMissing
		} else if rule.at(n) > rule.most {
			return spreadSkew
		}
	}
	return 0
}

// defaultConstraints spread a pod from those of its Services and its controller.
func (a *attempt) defaultConstraints() []corev1.TopologySpreadConstraint {
	object := a.pod.object
	var selector *metav1.LabelSelector
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && (owner.Kind == kube.ReplicaSets.Kind || owner.Kind == kube.StatefulSets.Kind) {
		kind := kube.ReplicaSets.GroupKind
		kind.Kind = owner.Kind
		selector = kube.SelectorOf(a.view.Get(kind, object.Namespace, owner.Name))
	}
	for _, service := range a.view.Selecting(kube.Services.GroupKind, object.Namespace, object.Labels) {
		if selector == nil {
			selector = kube.SelectorOf(service)
		} else {
			selector = both(selector, kube.SelectorOf(service))
		}
	}
	if selector == nil {
		return nil
	}
	return []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector},
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector},
	}
}

func (a *attempt) scoreSpread(nodes []*node) {
	constraints := a.pod.object.Spec.TopologySpreadConstraints
	own := len(constraints) > 0
	if !own {
		constraints = a.defaultConstraints()
	}
	rules := a.spreadRules(constraints, corev1.ScheduleAnyway)
	if len(rules) == 0 {
		return
	}
	ignored := func(n *node) bool { return own && !labelledFor(rules, n) }
	// A pod counts for more where there are many domains to choose from.
	weights := make([]float64, len(rules))
	for r := range rules {
		domains, seen := 0, make([]bool, rules[r].size())
		for _, n := range nodes {
			if domain := rules[r].domain[n.id]; !seen[domain] && !ignored(n) {
				seen[domain], domains = true, domains+1
			}
		}
		weights[r] = math.Log(float64(domains + 2))
	}
	lowest := int64(math.MaxInt64)
	for i, n := range nodes {
		if a.raw[i] = -1; ignored(n) {
			continue
		}
		crowding := 0.0
		for r := range rules {
			if rule := &rules[r]; rule.domain[n.id] != 0 {
				// The conversion forbids a fused multiply-add, which only some processors have.
				crowding += float64(float64(rule.at(n))*weights[r]) + float64(rule.constraint.MaxSkew-1)
			}
		}
		a.raw[i] = int64(crowding + 0.5)
		lowest = min(lowest, a.raw[i])
	}
	highest := slices.Max(a.raw)
	for i, crowding := range a.raw {
		switch {
		case crowding == lowest:
			a.totals[i] += spreadWeight * fullScore
		case crowding > 0:
			a.totals[i] += spreadWeight * (fullScore * (highest + lowest - crowding) / highest)
		}
	}
}
