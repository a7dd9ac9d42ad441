package fieldpath

import (
	"maps"
	"reflect"
	"slices"
)

// Equal reports whether two unstructured values are exactly the same JSON.
// Maps that both sides share are not entered.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string, bool, nil:
		return a == b
	case int64:
		return b == a || b == float64(a)
	case float64:
		whole, isWhole := b.(int64)
		return b == a || isWhole && float64(whole) == a
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && equalMaps(a, b)
	}
	return reflect.DeepEqual(a, b)
}

func equalMaps(a, b map[string]any) bool {
	if len(a) != len(b) {
		return false
	}
	if reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() {
		return true
	}
	for key, value := range a { // any order
		if other, ok := b[key]; !ok || !Equal(value, other) {
			return false
		}
	}
	return true
}

// identical is the shortcut past whatever can be seen to be equal without a
// path. Values that it rejects may still mean the same.
func identical(a, b reflect.Value) bool {
	return a.IsValid() && b.IsValid() && a.Type() == b.Type() && identicalOfType(a, b)
}

func identicalOfType(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.String:
		return a.String() == b.String()
	case reflect.Pointer:
		return a.UnsafePointer() == b.UnsafePointer() || !a.IsNil() && !b.IsNil() && identicalOfType(a.Elem(), b.Elem())
	case reflect.Struct:
		return identicalParts(a, b, a.NumField(), reflect.Value.Field)
	case reflect.Slice:
		return a.Len() == b.Len() && (a.UnsafePointer() == b.UnsafePointer() || identicalParts(a, b, a.Len(), reflect.Value.Index))
	case reflect.Map:
		return a.Len() == b.Len() && (a.Len() == 0 || a.UnsafePointer() == b.UnsafePointer() || a.CanInterface() && identicalMaps(a, b))
	case reflect.Interface:
		return a.CanInterface() && Equal(a.Interface(), b.Interface())
	default:
		return a.Equal(b)
	}
}

func identicalParts(a, b reflect.Value, count int, part func(reflect.Value, int) reflect.Value) bool {
	for i := range count {
		if !identicalOfType(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}

func identicalMaps(a, b reflect.Value) bool {
	switch entries := a.Interface().(type) {
	case map[string]string:
		return maps.Equal(entries, b.Interface().(map[string]string))
	case map[string]any:
		return equalMaps(entries, b.Interface().(map[string]any))
	}
	for entry := a.MapRange(); entry.Next(); {
		if !identical(entry.Value(), b.MapIndex(entry.Key())) {
			return false
		}
	}
	return true
}
