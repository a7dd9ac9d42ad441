// Package objects copies, compares and reads stored objects cheaply. It relies
// on their being immutable: parts with one address are equal without a look,
// and a copy shares all that its maker will not change.
package objects

import (
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
)

// SchemaKey holds a CRD's schema. Schemas are nearly all of a release's bytes,
// so they are shared by every copy, and compared only if their addresses differ.
const SchemaKey = "openAPIV3Schema"

// Shallow returns a copy whose top-level and metadata fields may be replaced.
func Shallow(object kube.Object) kube.Object {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		content := make(map[string]any, len(loose.Object)+1)
		maps.Copy(content, loose.Object)
		if metadata := Map(content, "metadata"); metadata != nil {
			content["metadata"] = maps.Clone(metadata)
		}
		return &unstructured.Unstructured{Object: content}
	}
	original := reflect.ValueOf(object).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return copied.Interface().(kube.Object)
}

// Deep returns a copy that shares nothing but CRD schemas.
func Deep(object kube.Object) kube.Object {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		return &unstructured.Unstructured{Object: CopyJSON(loose.Object).(map[string]any)}
	}
	return object.DeepCopyObject().(kube.Object)
}

// CopyJSON copies unstructured content, all but CRD schemas. Numbers and lists
// of strings take the types that they would have after a trip through JSON.
func CopyJSON(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return copyMap(value)
	case []any:
		return copyList(value)
	case []string:
		return copyList(value)
	case []map[string]any:
		return copyList(value)
	case map[string]string:
		copied := make(map[string]any, len(value))
		for key, item := range value { // any order
			copied[key] = item
		}
		return copied
	case int:
		return int64(value)
	case int32:
		return int64(value)
	case float64:
		if whole := int64(value); float64(whole) == value {
			return whole
		}
	}
	return value
}

// copyMap starts from a clone, which hashes no key, since most values are plain.
func copyMap(original map[string]any) map[string]any {
	if len(original) == 0 {
		return map[string]any{}
	}
	copied := maps.Clone(original)
	for key, item := range original { // any order
		switch item.(type) {
		case string, bool, int64, nil:
		default:
			if key != SchemaKey {
				copied[key] = CopyJSON(item)
			}
		}
	}
	return copied
}

func copyList[T any](list []T) []any {
	copied := make([]any, len(list))
	for i, item := range list {
		copied[i] = CopyJSON(item)
	}
	return copied
}

// CopyStatus gives an object the status of another of its kind, or none if from is nil.
func CopyStatus(to, from kube.Object) {
	if content := Content(to); content != nil {
		delete(content, "status")
		if status, ok := Content(from)["status"]; ok {
			content["status"] = status
		}
		return
	}
	value := reflect.ValueOf(to).Elem()
	last := value.NumField() - 1 // every type with a status has it last
	if from == nil {
		value.Field(last).SetZero()
	} else {
		value.Field(last).Set(reflect.ValueOf(from).Elem().Field(last))
	}
}

const managedFields = "managedFields"

// CopyManagedFields has an object share the managed fields of another, if that has any.
func CopyManagedFields(to, from kube.Object) {
	if content := Content(from); content == nil {
		if entries := from.GetManagedFields(); entries != nil {
			to.SetManagedFields(entries)
		}
	} else if entries := At(content, "metadata", managedFields); entries != nil {
		Map(Content(to), "metadata")[managedFields] = entries
	}
}
