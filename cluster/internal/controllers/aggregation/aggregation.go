// Package aggregation fills in the rules of the ClusterRoles that are made of others.
package aggregation

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

// Start runs the controller for one life.
func Start(env *control.Env) {
	queue := control.NewQueue(env.Actor, func(name string) error { return aggregate(env, name) })
	aggregates := map[string]*rbacv1.AggregationRule{}
	observe := func(old, updated *rbacv1.ClusterRole) {
		if old != nil {
			delete(aggregates, old.Name)
		}
		if updated != nil && updated.AggregationRule != nil {
			aggregates[updated.Name] = updated.AggregationRule
			queue.Add(updated.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(aggregates)) {
			if slices.ContainsFunc(aggregates[name].ClusterRoleSelectors, func(selector metav1.LabelSelector) bool {
				return old != nil && kube.Matches(&selector, old.Labels) || updated != nil && kube.Matches(&selector, updated.Labels)
			}) {
				queue.Add(name)
			}
		}
	}
	for _, role := range kube.ClusterRoles.List(env.View, "") {
		observe(nil, role)
	}
	kube.ClusterRoles.Watch(env.View, observe)
}

func aggregate(env *control.Env, name string) error {
	role := kube.ClusterRoles.Get(env.View, "", name)
	if role == nil || role.AggregationRule == nil {
		return nil
	}
	var rules []rbacv1.PolicyRule
	for _, selector := range role.AggregationRule.ClusterRoleSelectors {
		for _, part := range kube.ClusterRoles.Select(env.View, "", &selector) {
			for _, rule := range part.Rules {
				if part.Name != name && !slices.ContainsFunc(rules, func(have rbacv1.PolicyRule) bool { return sameRule(have, rule) }) {
					rules = append(rules, rule)
				}
			}
		}
	}
	if slices.EqualFunc(rules, role.Rules, sameRule) {
		return nil
	}
	next := *role
	next.Rules = rules
	_, err := control.Send(env, kube.Update, &next, "gathers the rules of the roles that it selects")
	return err
}

func sameRule(a, b rbacv1.PolicyRule) bool {
	return slices.Equal(a.Resources, b.Resources) && slices.Equal(a.APIGroups, b.APIGroups) && slices.Equal(a.Verbs, b.Verbs) &&
		slices.Equal(a.ResourceNames, b.ResourceNames) && slices.Equal(a.NonResourceURLs, b.NonResourceURLs)
}
