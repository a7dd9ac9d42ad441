package merge

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree is unstructured content. It is never copied in depth, since a CRD's is
// megabytes long: a change copies only the maps on its path.
type tree = map[string]any

// fork returns a copy whose top-level keys and metadata may be set.
func fork(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(object.Object)
	if metadata, ok := content["metadata"].(tree); ok {
		content["metadata"] = maps.Clone(metadata)
	}
	return &unstructured.Unstructured{Object: content}
}

// lookUp returns nil if there is nothing at the path.
func lookUp(root tree, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(root, path...)
	return value
}

// put sets a field, or removes it if the value is nil. Of the maps on the path
// it changes only the root.
func put(root tree, value any, path ...string) {
	switch {
	case len(path) > 1:
		shared, _ := root[path[0]].(tree)
		child := tree{}
		maps.Copy(child, shared)
		put(child, value, path[1:]...)
		root[path[0]] = child
	case value == nil:
		delete(root, path[0])
	default:
		root[path[0]] = value
	}
}

func putIfAbsent(root tree, value any, path ...string) {
	if present := lookUp(root, path...); present == nil || present == "" {
		put(root, value, path...)
	}
}

// overlay returns live with every field that wanted sets.
func overlay(live, wanted any) any {
	switch wanted := wanted.(type) {
	case nil:
		return live
	case tree:
		shared, _ := live.(tree)
		merged := tree{}
		maps.Copy(merged, shared)
		for key, value := range wanted { // any order
			put(merged, overlay(shared[key], value), key)
		}
		return merged
	case []any:
		shared, _ := live.([]any)
		merged := make([]any, max(len(shared), len(wanted)))
		copy(merged, shared)
		for i, value := range wanted {
			merged[i] = overlay(merged[i], value)
		}
		return merged
	}
	return wanted
}
