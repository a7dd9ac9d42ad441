package fieldpath

import (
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
