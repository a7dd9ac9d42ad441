package objects

import (
	"hash/maphash"
	"reflect"
	"slices"
)

// PlainJSON reports whether [CopyJSON] would change the type of nothing.
func PlainJSON(value any) bool {
	switch value := value.(type) {
	case string, bool, int64, nil:
		return true
	case []any:
		return value != nil && !slices.ContainsFunc(value, func(item any) bool { return !PlainJSON(item) })
	case map[string]any:
		for key, item := range value { // any order
			if _, schema := item.(map[string]any); (!schema || key != SchemaKey) && !PlainJSON(item) {
				return false
			}
		}
		return value != nil
	}
	return false
}

var hashSeed = maphash.MakeSeed()

// Hash tells plain content apart, within one process. A CRD's schema counts by its address.
func Hash(value any) (sum uint64) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value { // any order
			if schema, ok := item.(map[string]any); ok && key == SchemaKey {
				item = reflect.ValueOf(schema).Pointer()
			}
			sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, key), Hash(item)})
		}
		return sum + 1
	case []any:
		for _, item := range value {
			sum = maphash.Comparable(hashSeed, [2]uint64{sum, Hash(item)})
		}
		return sum + 2
	}
	return maphash.Comparable(hashSeed, [1]any{value})
}
