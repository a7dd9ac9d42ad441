package merge

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/seams"
)

// The ways in which a field is merged, other than plain assignment.

// ifSet overwrites a field only if the manifest sets it.
func ifSet[T comparable](live *T, wanted T) {
	var unset T
	if wanted != unset {
		*live = wanted
	}
}

// orDefault fills in a field that the manifest leaves unset.
func orDefault[T comparable](field *T, value T) {
	var unset T
	if *field == unset {
		*field = value
	}
}

// addKeys sets or adds the manifest's keys and removes none.
func addKeys[V any](live, wanted map[string]V) map[string]V {
	switch {
	case len(live) == 0:
		return wanted
	case len(wanted) == 0 || fieldpath.Same(&live, &wanted):
		return live
	}
	merged := maps.Clone(live)
	maps.Copy(merged, wanted)
	return merged
}

// addEntries overwrites or appends the manifest's entries and removes none.
func addEntries[T any, K comparable](live, wanted []T, key func(T) K) []T {
	live = slices.Clone(live)
	for _, entry := range wanted {
		if i := slices.IndexFunc(live, func(other T) bool { return key(other) == key(entry) }); i >= 0 {
			live[i] = entry
		} else {
			live = append(live, entry)
		}
	}
	return live
}

func itself[T any](value T) T { return value }

// overwrite is the rule of most fields.
func overwrite[T any](_, wanted T) T { return wanted }

// keep is the rule of a field that someone else fills.
func keep[T any](live, _ T) T { return live }

// keyed merges a list by key: unlisted entries go, new ones are appended, and
// the live order stays. Entries that share a key are paired off in order.
func keyed[T any, K comparable](live, wanted []T, key func(T) K, drop seams.Drop[T], merge seams.Rule[T]) []T {
	listed, waiting := map[K]bool{}, map[K][]int{}
	for i, entry := range wanted {
		k := key(entry)
		listed[k], waiting[k] = true, append(waiting[k], i)
	}
	merged := make([]T, 0, len(wanted))
	paired := make([]bool, len(wanted))
	for _, entry := range drop(live, func(entry T) bool { return !listed[key(entry)] }) {
		switch k := key(entry); {
		case len(waiting[k]) > 0:
			i := waiting[k][0]
			waiting[k], paired[i] = waiting[k][1:], true
			merged = append(merged, merge(entry, wanted[i]))
		case !listed[k]:
			merged = append(merged, entry)
		}
	}
	for i, entry := range wanted {
		if !paired[i] {
			merged = append(merged, entry)
		}
	}
	return merged
}

// metadata adds labels, annotations and owners, and removes none.
func metadata(live, wanted metav1.Object) {
	if labels := wanted.GetLabels(); len(labels) > 0 {
		live.SetLabels(addKeys(live.GetLabels(), labels))
	}
	if annotations := wanted.GetAnnotations(); len(annotations) > 0 {
		live.SetAnnotations(addKeys(live.GetAnnotations(), annotations))
	}
	if owners := wanted.GetOwnerReferences(); len(owners) > 0 {
		live.SetOwnerReferences(addEntries(live.GetOwnerReferences(), owners, func(owner metav1.OwnerReference) types.UID { return owner.UID }))
	}
}

func (m *merger) addOwner(wanted metav1.Object) {
	if m.Owner == nil || slices.ContainsFunc(wanted.GetOwnerReferences(), func(other metav1.OwnerReference) bool {
		return other.Kind != m.Owner.Kind || other.APIVersion != m.Owner.APIVersion
	}) {
		return
	}
	owner := *m.Owner
	owner.Controller = nil
	if !m.createOnly() {
		owner.Controller = new(true)
	}
	if loose, ok := wanted.(*unstructured.Unstructured); ok {
		// Its own setter takes several times as long.
		content, _ := convert.Content(&owner) // an owner always converts
		asTree(loose.Object["metadata"])["ownerReferences"] = []any{content}
		return
	}
	wanted.SetOwnerReferences([]metav1.OwnerReference{owner})
}
