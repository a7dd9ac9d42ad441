package store

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
)

// Get implements [kube.View].
func (v *View) Get(kind schema.GroupKind, namespace, name string) kube.Object {
	return v.table(kind).get(namespace, name)
}

// List implements [kube.View].
func (v *View) List(kind schema.GroupKind, namespace string) []kube.Object {
	if namespace == "" {
		return objectsOf(v.table(kind).order.rows())
	}
	return objectsOf(v.table(kind).bucket(indexer{field: byNamespace}, indexKey{namespace: namespace}))
}

// Select implements [kube.View].
func (v *View) Select(kind schema.GroupKind, namespace string, selector *metav1.LabelSelector) []kube.Object {
	if selector == nil {
		return nil
	}
	objects := v.table(kind)
	var candidates []*row
	if len(selector.MatchLabels) == 0 {
		candidates = objects.bucket(indexer{field: byNamespace}, indexKey{namespace: namespace})
	}
	for label, value := range selector.MatchLabels { // any order
		bucket := objects.bucket(indexer{byLabel, label}, indexKey{namespace: namespace, value: value})
		if len(bucket) == 0 {
			return nil
		}
		if candidates == nil || len(bucket) < len(candidates) {
			candidates = bucket
		}
	}
	selected := objectsOf(candidates)
	if len(selector.MatchLabels) == 1 && len(selector.MatchExpressions) == 0 {
		return selected
	}
	return slices.DeleteFunc(selected, func(object kube.Object) bool { return !kube.Matches(selector, object.GetLabels()) })
}

// Selecting implements [kube.View].
func (v *View) Selecting(kind schema.GroupKind, namespace string, labels map[string]string) []kube.Object {
	objects := v.table(kind)
	if len(objects.rows) == 0 {
		return nil
	}
	var selecting []*row
	index := objects.index(indexer{field: bySelector})
	for _, label := range index.labels {
		value, labelled := labels[label]
		if label == "" {
			value = ""
		} else if !labelled {
			continue
		}
		for _, candidate := range index.buckets[indexKey{namespace, label, value}] {
			// A selector of one label has matched by being filed under it.
			selector := kube.SelectorOf(candidate.object)
			if label != "" && len(selector.MatchLabels) == 1 && len(selector.MatchExpressions) == 0 || kube.Matches(selector, labels) {
				selecting = append(selecting, candidate)
			}
		}
	}
	slices.SortFunc(selecting, compareRows)
	return objectsOf(selecting)
}

// Owned implements [kube.View].
func (v *View) Owned(kind schema.GroupKind, owner types.UID) []kube.Object {
	return objectsOf(v.table(kind).bucket(indexer{field: byOwner}, indexKey{value: string(owner)}))
}

// OnNode implements [kube.View].
func (v *View) OnNode(node string) []kube.Object {
	return objectsOf(v.table(kube.Pods.GroupKind).bucket(indexer{field: byNode}, indexKey{value: node}))
}

// Kinds implements [kube.View].
func (v *View) Kinds() []schema.GroupKind {
	kinds := make([]schema.GroupKind, 0, len(v.store.shelves))
	for _, shelf := range v.store.shelves {
		if len(v.table(shelf.kind).rows) > 0 {
			kinds = append(kinds, shelf.kind)
		}
	}
	return kinds
}
