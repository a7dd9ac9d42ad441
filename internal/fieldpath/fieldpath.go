// Package fieldpath says where two Kubernetes objects differ, in paths that a
// person can read: spec.template.spec.containers[proxy].ports[metrics].containerPort.
//
// Entries of the lists that Kubernetes keys are named by key, others by index.
// Quantities compare by value, and an empty list equals an absent one.
package fieldpath

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/internal/convert"
)

// Difference is one field that differs. Old and New are a string as it is,
// JSON for any other value, and empty where the field is absent.
type Difference struct {
	Path, Old, New string
}

// Diff lists the differences between two typed objects or unstructured maps.
// The order of a keyed list counts only where it has a meaning, as in env.
func Diff(a, b any) []Difference {
	var differences []Difference
	w := walker{report: func(path string, a, b reflect.Value) {
		differences = append(differences, Difference{Path: path, Old: render(a), New: render(b)})
	}}
	w.walk(roots(a, b))
	return differences
}

// Paths is the summary of [Diff] for a writer. It has no values, which may be
// secret, counts the order of every list, and takes a CRD's schema as one field.
func Paths(a, b any) []string {
	var paths []string
	w := walker{summary: true, report: func(path string, _, _ reflect.Value) { paths = append(paths, path) }}
	w.walk(roots(a, b))
	return paths
}

// roots brings both sides to one form: typed if both are, else unstructured.
func roots(a, b any) (reflect.Value, reflect.Value) {
	a, b = content(a), content(b)
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		a, b = untyped(a), untyped(b)
	}
	return reflect.ValueOf(a), reflect.ValueOf(b)
}

func content(object any) any {
	if value := reflect.ValueOf(object); value.Kind() == reflect.Pointer && value.IsNil() {
		return nil
	}
	if object, ok := object.(runtime.Unstructured); ok {
		return object.UnstructuredContent()
	}
	return object
}

func untyped(object any) any {
	if reflect.ValueOf(object).Kind() == reflect.Pointer {
		if fields, err := convert.Content(object); err == nil {
			return fields
		}
	}
	return object
}

func render(value reflect.Value) string {
	if !value.IsValid() {
		return ""
	}
	if value.Kind() == reflect.String {
		return value.String()
	}
	if quantity, ok := value.Interface().(resource.Quantity); ok {
		return quantity.String()
	}
	text, err := json.Marshal(value.Interface())
	if err != nil {
		return fmt.Sprint(value.Interface())
	}
	var unquoted string
	if json.Unmarshal(text, &unquoted) == nil {
		return unquoted
	}
	return string(text)
}
