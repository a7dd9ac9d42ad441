package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

type indexField int

const (
	byNamespace indexField = iota
	byOwner
	byNode
	byLabel
	bySelector
)

// indexer says what an index groups by. The label is set for byLabel only.
type indexer struct {
	field indexField
	label string
}

type indexKey struct{ namespace, label, value string }

// index keeps each bucket sorted by namespace and name.
type index struct {
	indexer
	buckets map[indexKey][]*row
	// labels has every label that a selector was ever filed under. There are few.
	labels []string
}

func (by indexer) appendKeys(keys []indexKey, object kube.Object) []indexKey {
	if object == nil {
		return keys
	}
	switch by.field {
	case byNamespace:
		keys = append(keys, indexKey{namespace: object.GetNamespace()})
	case byOwner:
		for _, owner := range object.GetOwnerReferences() {
			keys = append(keys, indexKey{value: string(owner.UID)})
		}
	case byNode:
		keys = append(keys, indexKey{value: object.(*corev1.Pod).Spec.NodeName})
	case byLabel:
		if value, ok := object.GetLabels()[by.label]; ok {
			keys = append(keys, indexKey{namespace: object.GetNamespace(), value: value})
		}
	case bySelector:
		if selector := kube.SelectorOf(object); selector != nil {
			label := firstLabel(selector)
			keys = append(keys, indexKey{object.GetNamespace(), label, selector.MatchLabels[label]})
		}
	}
	return keys
}

// firstLabel is the label under which a selector is filed, or "" if it
// requires no exact value.
func firstLabel(selector *metav1.LabelSelector) string {
	first := ""
	for label := range selector.MatchLabels { // any order
		if first == "" || label < first {
			first = label
		}
	}
	return first
}

// surelyUnmoved spares most writes a look at the keys: a new status shares all
// else with the object that it replaces.
func (by indexer) surelyUnmoved(old, updated kube.Object) bool {
	switch by.field {
	case byNamespace:
		return true
	case byLabel:
		return objects.SameLabels(old.GetLabels(), updated.GetLabels())
	case bySelector:
		return kube.SelectorOf(old) == kube.SelectorOf(updated)
	default:
		return false
	}
}

func (x *index) move(moved *row, old, updated kube.Object) {
	if old != nil && updated != nil && x.surelyUnmoved(old, updated) {
		return
	}
	var oldKeys, newKeys [2]indexKey
	from, to := x.appendKeys(oldKeys[:0], old), x.appendKeys(newKeys[:0], updated)
	if slices.Equal(from, to) {
		return
	}
	for _, key := range from {
		bucket := x.buckets[key]
		if at, found := slices.BinarySearchFunc(bucket, moved, compareRows); found && len(bucket) == 1 {
			delete(x.buckets, key)
		} else if found {
			x.buckets[key] = slices.Delete(bucket, at, at+1)
		}
	}
	for _, key := range to {
		if x.field == bySelector && !slices.Contains(x.labels, key.label) {
			x.labels = append(x.labels, key.label)
		}
		bucket := x.buckets[key]
		if at, found := slices.BinarySearchFunc(bucket, moved, compareRows); !found {
			x.buckets[key] = slices.Insert(bucket, at, moved)
		}
	}
}
