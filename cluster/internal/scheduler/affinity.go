package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// term is a pod affinity term, or with a negative weight an anti-affinity term.
type term struct {
	selector          *metav1.LabelSelector
	namespaces        []string
	namespaceSelector *metav1.LabelSelector
	topologyKey       string
	required          bool
	weight            int64
}

// matchesNothing stands for a selector that is left out.
var matchesNothing = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Operator: metav1.LabelSelectorOpIn}}}

func termsOf(object *corev1.Pod) []term {
	affinity := object.Spec.Affinity
	if affinity == nil {
		return nil
	}
	var terms []term
	add := func(given *corev1.PodAffinityTerm, required bool, weight int64) {
		t := term{matchesNothing, given.Namespaces, given.NamespaceSelector, given.TopologyKey, required, weight}
		if given.LabelSelector != nil {
			t.selector = withOwnLabels(given.LabelSelector, object, given.MatchLabelKeys, metav1.LabelSelectorOpIn)
			t.selector = withOwnLabels(t.selector, object, given.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
		if len(t.namespaces) == 0 && t.namespaceSelector == nil {
			t.namespaces = []string{object.Namespace}
		}
		terms = append(terms, t)
	}
	addAll := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, sign int64) {
		for i := range required {
			add(&required[i], true, sign)
		}
		for i := range preferred {
			add(&preferred[i].PodAffinityTerm, false, sign*int64(preferred[i].Weight))
		}
	}
	if with := affinity.PodAffinity; with != nil {
		addAll(with.RequiredDuringSchedulingIgnoredDuringExecution, with.PreferredDuringSchedulingIgnoredDuringExecution, 1)
	}
	if against := affinity.PodAntiAffinity; against != nil {
		addAll(against.RequiredDuringSchedulingIgnoredDuringExecution, against.PreferredDuringSchedulingIgnoredDuringExecution, -1)
	}
	return terms
}

func (t *term) repels() bool { return t.required && t.weight < 0 }

func (c *cache) covers(t *term, namespace string) bool {
	if slices.Contains(t.namespaces, namespace) {
		return true
	}
	var labels map[string]string
	if object := kube.Namespaces.Get(c.view, "", namespace); object != nil {
		labels = object.Labels
	}
	return kube.Matches(t.namespaceSelector, labels)
}

func (c *cache) namespacesOf(t *term) []string {
	namespaces := slices.Clone(t.namespaces)
	if t.namespaceSelector != nil {
		for _, namespace := range kube.Namespaces.List(c.view, "") {
			if kube.Matches(t.namespaceSelector, namespace.Labels) {
				namespaces = append(namespaces, namespace.Name)
			}
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// termsOn returns the tallies of other pods' terms that select a pod.
func (c *cache) termsOn(object *corev1.Pod) []*tally {
	var found []*tally
	c.terms.matching(object.Namespace, object.Labels, func(t *tally) { found = append(found, t) })
	c.terms.matching("", object.Labels, func(t *tally) {
		if c.covers(&t.term, object.Namespace) {
			found = append(found, t)
		}
	})
	return found
}

// affinityRules are the required terms that bear on a pod.
type affinityRules struct {
	wanted []sums
	// first is set for a pod that wants its own kind when there is none yet.
	first             bool
	avoided, repelled sumsByTopology
}

func (a *attempt) countAffinity() (rules affinityRules) {
	var wanted []*term
	for i := range a.terms {
		switch t := &a.terms[i]; {
		case t.repels():
			for _, namespace := range a.namespacesOf(t) {
				rules.avoided.add(a.topology(t.topologyKey), a.consult(a.group(namespace, t.selector, false)), 1)
			}
		case t.required:
			wanted = append(wanted, t)
		}
	}
	for _, t := range a.termsOn(a.pod.object) {
		if t.term.repels() {
			rules.repelled.add(a.topology(t.term.topologyKey), a.consult(t), 1)
		}
	}
	if len(wanted) == 0 {
		return rules
	}
	// Only a pod that matches every term counts for any of them.
	selector, namespaces := wanted[0].selector, a.namespacesOf(wanted[0])
	for _, t := range wanted[1:] {
		selector = both(selector, t.selector)
		namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return !a.covers(t, namespace) })
	}
	rules.first = slices.Contains(namespaces, a.pod.object.Namespace) && kube.Matches(selector, a.pod.object.Labels)
	for _, t := range wanted {
		present := sums{topology: a.topology(t.topologyKey)}
		for _, namespace := range namespaces {
			present.add(a.consult(a.group(namespace, selector, false)), 1, nil)
		}
		rules.wanted, rules.first = append(rules.wanted, present), rules.first && present.in == nil
	}
	return rules
}

func (rules *affinityRules) filter(n *node) reason {
	for i := range rules.wanted {
		if present := &rules.wanted[i]; present.domain[n.id] == 0 || present.at(n) == 0 && !rules.first {
			return podAffinity
		}
	}
	switch {
	case rules.avoided.at(n) > 0:
		return podAntiAffinity
	case rules.repelled.at(n) > 0:
		return existingAntiAffinity
	}
	return 0
}

// attraction weighs what the pod prefers and what other pods prefer about it.
func (a *attempt) attraction() (weights sumsByTopology) {
	for i := range a.terms {
		if t := &a.terms[i]; !t.required {
			for _, namespace := range a.namespacesOf(t) {
				weights.add(a.topology(t.topologyKey), a.group(namespace, t.selector, false), t.weight)
			}
		}
	}
	for _, t := range a.termsOn(a.pod.object) {
		if !t.term.repels() {
			weights.add(a.topology(t.term.topologyKey), t, t.term.weight)
		}
	}
	return weights
}
