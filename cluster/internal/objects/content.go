package objects

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// Content returns the fields of an unstructured object, else nil.
func Content(object kube.Object) map[string]any {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		return loose.Object
	}
	return nil
}

// At returns the value at a path, not a copy, or nil.
func At(content map[string]any, path ...string) any {
	var value any = content
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// Map returns the map at a path, not a copy, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	found, _ := At(content, path...).(map[string]any)
	return found
}

// String returns the string at a path, or "".
func String(content map[string]any, path ...string) string {
	found, _ := At(content, path...).(string)
	return found
}

// List returns the list at a path, not a copy, or nil.
func List(content map[string]any, path ...string) []any {
	found, _ := At(content, path...).([]any)
	return found
}

// Maps returns the maps in the list at a path, not copies of them.
func Maps(content map[string]any, path ...string) []map[string]any {
	var found []map[string]any
	for _, item := range List(content, path...) {
		if item, ok := item.(map[string]any); ok {
			found = append(found, item)
		}
	}
	return found
}

// Strings returns the strings in the list at a path.
func Strings(content map[string]any, path ...string) []string {
	var found []string
	for _, item := range List(content, path...) {
		if item, ok := item.(string); ok {
			found = append(found, item)
		}
	}
	return found
}

// Fields returns the content of any object: its own if it is unstructured, else a copy.
func Fields(object kube.Object) (map[string]any, error) {
	if content := Content(object); content != nil {
		return content, nil
	}
	return convert.Content(object)
}
