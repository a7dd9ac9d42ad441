package scheduler

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// tally counts, by node, either the pods that match a selector or the pods that
// have it in an affinity term. It is kept up as pods come and go.
type tally struct {
	selector *metav1.LabelSelector
	on       map[*node]int
	waiters  waitList

	// skipsTerminating is for spreading, which ignores pods on their way out.
	skipsTerminating bool
	term             term

	index *tallyIndex
	id    string
	shelf shelf
}

// shelf is a namespace, or "" for any, and a label that a selector insists on, if any.
type shelf struct{ namespace, label, value string }

type tallyIndex struct {
	byID    map[string]*tally
	byShelf map[shelf][]*tally
}

func newTallyIndex() tallyIndex {
	return tallyIndex{byID: map[string]*tally{}, byShelf: map[shelf][]*tally{}}
}

// get returns the tally of a selector. Kind is all else that tells it from others.
func (x *tallyIndex) get(namespace string, selector *metav1.LabelSelector, kind []byte) (t *tally, isNew bool) {
	id := appendSelector(appendWords(kind, namespace), selector)
	if t = x.byID[string(id)]; t != nil {
		return t, false
	}
	t = &tally{selector: selector, on: map[*node]int{}, index: x, id: string(id), shelf: shelf{namespace: namespace}}
	// The emptiest shelf, since many selectors can share a label.
	for i, label := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if other := (shelf{namespace, label, selector.MatchLabels[label]}); i == 0 || len(x.byShelf[other]) < len(x.byShelf[t.shelf]) {
			t.shelf = other
		}
	}
	x.byID[t.id], x.byShelf[t.shelf] = t, append(x.byShelf[t.shelf], t)
	return t, true
}

func (t *tally) dropIfEmpty() {
	if x := t.index; len(t.on) == 0 && x.byID[t.id] == t {
		delete(x.byID, t.id)
		if x.byShelf[t.shelf] = without(x.byShelf[t.shelf], t); len(x.byShelf[t.shelf]) == 0 {
			delete(x.byShelf, t.shelf)
		}
	}
}

// matching visits, in no fixed order, the tallies whose selector matches.
func (x *tallyIndex) matching(namespace string, labels map[string]string, visit func(*tally)) {
	if len(x.byID) == 0 {
		return
	}
	search := func(key shelf) {
		for _, t := range x.byShelf[key] {
			if kube.Matches(t.selector, labels) {
				visit(t)
			}
		}
	}
	search(shelf{namespace: namespace})
	for label, value := range labels { // any order
		search(shelf{namespace, label, value})
	}
}

func (t *tally) enter(p *pod) {
	if !t.skipsTerminating || p.object.DeletionTimestamp == nil {
		t.on[p.node]++
		p.counted = append(p.counted, t)
	}
}

// group returns the tally of the pods that match a selector, which is not nil.
func (c *cache) group(namespace string, selector *metav1.LabelSelector, skipsTerminating bool) *tally {
	t, isNew := c.groups.get(namespace, selector, strconv.AppendBool(make([]byte, 0, 128), skipsTerminating))
	if isNew {
		t.skipsTerminating = skipsTerminating
		for _, object := range c.view.Select(kube.Pods.GroupKind, namespace, selector) {
			if p := c.pods[object.GetUID()]; p != nil && p.node != nil {
				t.enter(p)
			}
		}
	}
	return t
}

func (c *cache) enterTallies(p *pod) {
	c.groups.matching(p.object.Namespace, p.object.Labels, func(t *tally) { t.enter(p) })
	for _, carried := range termsOf(p.object) {
		kind := strconv.AppendInt(make([]byte, 0, 128), carried.weight, 10)
		kind = appendWords(strconv.AppendBool(kind, carried.required), carried.topologyKey)
		namespaces := carried.namespaces
		if carried.namespaceSelector != nil {
			kind, namespaces = appendSelector(appendWords(kind, namespaces...), carried.namespaceSelector), []string{""}
		}
		for _, namespace := range namespaces {
			t, _ := c.terms.get(namespace, carried.selector, kind)
			t.term = carried
			t.enter(p)
		}
	}
}

func appendWords(id []byte, words ...string) []byte {
	for _, word := range words {
		id = append(append(id, 0), word...)
	}
	return append(id, 1)
}

func appendLabels(id []byte, labels map[string]string) []byte {
	keys := make([]string, 0, 8)
	for key := range labels { // any order
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		id = appendWords(id, key, labels[key])
	}
	return append(id, 2)
}

func appendSelector(id []byte, selector *metav1.LabelSelector) []byte {
	id = appendLabels(id, selector.MatchLabels)
	for _, expression := range selector.MatchExpressions {
		id = appendWords(appendWords(id, expression.Key, string(expression.Operator)), expression.Values...)
	}
	return append(id, 2)
}

// both returns a selector for what two selectors match.
func both(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	merged := &metav1.LabelSelector{MatchLabels: map[string]string{}, MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions)}
	maps.Copy(merged.MatchLabels, a.MatchLabels)
	for _, key := range slices.Sorted(maps.Keys(b.MatchLabels)) {
		if value, set := merged.MatchLabels[key]; set && value != b.MatchLabels[key] {
			merged.MatchExpressions = append(merged.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
		merged.MatchLabels[key] = b.MatchLabels[key]
	}
	return merged
}

// withOwnLabels narrows a selector by a pod's own values for some keys.
func withOwnLabels(selector *metav1.LabelSelector, object *corev1.Pod, keys []string, operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
	for _, key := range keys {
		if value, labelled := object.Labels[key]; labelled {
			selector = &metav1.LabelSelector{
				MatchLabels:      selector.MatchLabels,
				MatchExpressions: append(slices.Clip(selector.MatchExpressions), metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}}),
			}
		}
	}
	return selector
}

// sums has a number for each domain of a topology.
type sums struct {
	*topology
	// in is nil while all are zero. Place 0 stays zero.
	in []int32
}

func (s *sums) at(n *node) int32 {
	if s.in == nil {
		return 0
	}
	return s.in[s.domain[n.id]]
}

// add takes in a tally's pods on the nodes that count, or on all if that is nil.
func (s *sums) add(t *tally, weight int64, counts func(*node) bool) {
	for n, pods := range t.on { // any order
		if domain := s.domain[n.id]; domain != 0 && (counts == nil || counts(n)) {
			if s.in == nil {
				s.in = s.blank()
			}
			s.in[domain] += int32(pods) * int32(weight)
		}
	}
}

// sumsByTopology adds up tallies of several topologies.
type sumsByTopology []sums

func (all *sumsByTopology) add(over *topology, t *tally, weight int64) {
	at := slices.IndexFunc(*all, func(s sums) bool { return s.topology == over })
	if at < 0 {
		at, *all = len(*all), append(*all, sums{topology: over})
	}
	(*all)[at].add(t, weight, nil)
}

func (all sumsByTopology) at(n *node) (sum int32) {
	for i := range all {
		sum += all[i].at(n)
	}
	return sum
}
