package conformance_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// changeEachField removes each field of each kind's valid object, and gives it other values of its type.
func (w *workshop) changeEachField(t *testing.T) {
	requests := 0
	for _, s := range w.Kinds {
		in := w.newScope()
		eachField(s.Object, "", func(path string, value any) {
			// The edits of pods are tried elsewhere, and an object with another name is another object.
			if path == "apiVersion" || path == "kind" || strings.HasPrefix(path, "metadata") || s.Suffix != "" || !*long && s.Pod != "" && strings.HasPrefix(path, s.Pod+".") {
				return
			}
			for _, other := range othersLike(value) {
				requests += w.tryEdit(s, in, fmt.Sprint("f", requests), path, other, false)
			}
		})
	}
	t.Logf("%d requests", requests)
}

func eachField(value any, path string, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !strings.Contains(key, ".") {
				visit(path+key, value[key])
				eachField(value[key], path+key+".", visit)
			}
		}
	case []any:
		for i, item := range value {
			eachField(item, fmt.Sprint(path, i, "."), visit)
		}
	}
}

func othersLike(value any) []any {
	switch value := value.(type) {
	case string:
		return []any{nil, "", "other", "Not A Name!"}
	case bool:
		return []any{nil, !value}
	case int64:
		return []any{nil, int64(0), int64(-1), value + 1}
	case []any:
		if len(value) == 0 {
			break
		} else if _, words := value[0].(string); words {
			return []any{nil, []any{""}, []any{"Not A Name!"}}
		}
		return []any{nil, slices.Concat(value, value)}
	}
	return []any{nil}
}
