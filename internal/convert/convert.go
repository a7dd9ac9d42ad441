// Package convert moves objects between their Go types and unstructured form.
//
// It gives the results of apimachinery's converter, which would take a seventh
// of a run: that looks up each field's tag on each call, and takes each time
// through JSON. Well-formed values go by a plan that is made once for each type.
// All others, and so all errors, are left to apimachinery.
package convert

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// From reads an unstructured object as T, dropping the fields that T lacks.
func From[T any](object *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	return typed, Into(object.Object, typed)
}

// Into is [From] for a pointer to a zero value.
func Into(content map[string]any, typed any) error {
	if (reader{}).fill(content, typed) {
		return nil
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
}

// Exactly is [Into] for content that has no unknown field and no value that
// needs a second look. Given any other, it reports false and leaves typed zero.
func Exactly(content map[string]any, typed any) bool {
	return reader{strict: true}.fill(content, typed)
}

// Content returns the unstructured form of what a pointer points to.
func Content(typed any) (map[string]any, error) {
	value := reflect.ValueOf(typed)
	if _, loose := typed.(runtime.Unstructured); !loose {
		written, ok := write(planOf(value.Type()), value)
		if content, isMap := written.(map[string]any); ok && isMap {
			return content, nil
		}
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
}

// To returns the unstructured form of a value.
func To[T any](typed *T) (*unstructured.Unstructured, error) {
	content, err := Content(typed)
	return &unstructured.Unstructured{Object: content}, err
}

// Object returns any object as unstructured: itself, if it already is.
func Object(object runtime.Object) (*unstructured.Unstructured, error) {
	if already, ok := object.(*unstructured.Unstructured); ok {
		return already, nil
	}
	content, err := Content(object)
	return &unstructured.Unstructured{Object: content}, err
}
