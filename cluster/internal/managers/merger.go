package managers

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/upsim/upsim/cluster/internal/kinds"
)

// merger is all that the library needs to know of one kind. Objects are
// unstructured, and what a manager set in another version is taken to have the
// same paths in this one. Defaults are left to the back end.
type merger struct {
	kind   *kinds.Kind
	schema typed.ParseableType
}

func (m *merger) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	content := value.NewValueInterface(object.(*unstructured.Unstructured).Object)
	result, err := typed.AsTyped(content, m.schema.Schema, m.schema.TypeRef, options...)
	if err != nil {
		// The error names the first field that is wrong, which must not depend on a map's order.
		_, ordered := typed.AsTyped(sortedValue{content}, m.schema.Schema, m.schema.TypeRef, options...)
		return nil, cmp.Or(ordered, err)
	}
	return result, nil
}

func (m *merger) TypedToObject(result *typed.TypedValue) (runtime.Object, error) {
	content, ok := result.AsValue().Unstructured().(fields)
	if !ok {
		return nil, errors.New("the result is no object")
	}
	return &unstructured.Unstructured{Object: content}, nil
}

func (m *merger) New(schema.GroupVersionKind) (runtime.Object, error) {
	return managed(m.kind, nil, nil)
}

func (*merger) ConvertToVersion(object runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return object, nil
}

func (*merger) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (*merger) ConvertFieldLabel(schema.GroupVersionKind, string, string) (label, value string, err error) {
	return "", "", errors.ErrUnsupported
}

func (*merger) Default(runtime.Object) {}

// sortedValue is a value whose maps are walked in the order of their keys.
type sortedValue struct{ value.Value }

func (v sortedValue) AsMapUsing(value.Allocator) value.Map {
	return sortedMap{v.AsMap(), v.Unstructured().(fields)}
}

func (v sortedValue) AsListUsing(value.Allocator) value.List { return sortedList{v.AsList()} }

type sortedList struct{ value.List }

func (l sortedList) AtUsing(_ value.Allocator, i int) value.Value { return sortedValue{l.At(i)} }

type sortedMap struct {
	value.Map
	content fields
}

func (m sortedMap) IterateUsing(_ value.Allocator, visit func(string, value.Value) bool) bool {
	for _, key := range slices.Sorted(maps.Keys(m.content)) {
		if !visit(key, sortedValue{value.NewValueInterface(m.content[key])}) {
			return false
		}
	}
	return true
}
