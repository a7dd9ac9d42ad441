package merge

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/fieldpath"
)

// applyUnstructured applies the kinds that have no client-go type, and those
// that have no merger of their own.
func (m *merger) applyUnstructured(ctx context.Context, client dynamicResource) (Result, error) {
	defaults, merge := func(tree) {}, m.generic
	switch m.manifest.Key.Group + "/" + m.manifest.Key.Kind {
	case "apiextensions.k8s.io/CustomResourceDefinition":
		defaults, merge = defaultCRD, withMetadata(m.crd)
	case "image.openshift.io/ImageStream":
		merge = withMetadata(imageStream)
	case "security.openshift.io/SecurityContextConstraints":
		defaults, merge = defaultConstraints, withMetadata(constraints)
	case "operators.coreos.com/OperatorGroup":
		defaults, merge = defaultOperatorGroup, withMetadata(operatorGroup)
	case "config.openshift.io/ClusterOperator":
		defaults, merge = defaultOperator, withMetadata(func(_, _ *unstructured.Unstructured) {})
	case "/Pod", "/PersistentVolume", "/PersistentVolumeClaim":
		merge = withMetadata(bound)
	}
	wanted := func() (*unstructured.Unstructured, error) {
		want := fork(m.manifest.Object)
		defaults(want.Object)
		return want, nil
	}
	return apply(ctx, m, client, wanted, func(live, wanted *unstructured.Unstructured) *unstructured.Unstructured {
		merged := fork(live)
		merge(merged, wanted)
		return merged
	})
}

func withMetadata(merge func(live, wanted *unstructured.Unstructured)) func(live, wanted *unstructured.Unstructured) {
	return func(live, wanted *unstructured.Unstructured) {
		if !hasMetadata(asTree(live.Object["metadata"]), asTree(wanted.Object["metadata"])) {
			metadata(live, wanted)
		}
		merge(live, wanted)
	}
}

// hasMetadata spares most merges the copies that an unstructured object's getters and setters make.
func hasMetadata(live, wanted tree) bool {
	return !slices.ContainsFunc([]string{"labels", "annotations", "ownerReferences"}, func(field string) bool {
		return wanted[field] != nil && !fieldpath.Equal(live[field], wanted[field])
	})
}

// body returns the top-level keys that are compared, in order.
func body(object tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool {
		return key == "apiVersion" || key == "kind" || key == "metadata" || key == "status"
	})
}

// generic compares exactly and knows no defaults. If the bodies are equal it
// does nothing, so a change to metadata alone never lands.
func (m *merger) generic(live, wanted *unstructured.Unstructured) {
	keys := body(wanted.Object)
	for _, key := range keys {
		if !fieldpath.Equal(live.Object[key], wanted.Object[key]) {
			m.touched = append(m.touched, key)
		}
	}
	if len(m.touched) == 0 && slices.Equal(keys, body(live.Object)) {
		return
	}
	for _, key := range keys {
		live.Object[key] = wanted.Object[key]
	}
	live.SetLabels(wanted.GetLabels())
	live.SetAnnotations(wanted.GetAnnotations())
	live.SetOwnerReferences(wanted.GetOwnerReferences())
}

// bound merges the kinds whose spec the cluster completes with a node, a volume
// or a claim. The generic rule would try to take that away on every pass. No
// OpenShift release has these kinds, but plain manifests do.
func bound(live, wanted *unstructured.Unstructured) {
	put(live.Object, overlay(live.Object["spec"], wanted.Object["spec"]), "spec")
}
