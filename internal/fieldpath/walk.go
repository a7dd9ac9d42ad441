package fieldpath

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
)

// walker descends two values side by side. An absent value is the zero reflect.Value.
type walker struct {
	summary bool
	report  func(path string, a, b reflect.Value)
	path    []step
}

// step is a field's name, or the key or index of a list's entry.
type step struct {
	name  string
	entry bool
}

func (w *walker) enter(next step, a, b reflect.Value) {
	w.path = append(w.path, next)
	w.walk(a, b)
	w.path = w.path[:len(w.path)-1]
}

// name returns the step that is so many levels above the current one.
func (w *walker) name(above int) string {
	if above >= len(w.path) {
		return ""
	}
	return w.path[len(w.path)-1-above].name
}

func (w *walker) differs(a, b reflect.Value) {
	var path strings.Builder
	for i, s := range w.path {
		switch {
		case s.entry || strings.ContainsAny(s.name, "./[] "):
			path.WriteString("[" + s.name + "]")
		case i > 0:
			path.WriteString("." + s.name)
		default:
			path.WriteString(s.name)
		}
	}
	w.report(path.String(), a, b)
}

func (w *walker) walk(a, b reflect.Value) {
	if SameValues(a, b) {
		return
	}
	a, b = dereference(a), dereference(b)
	switch {
	case !a.IsValid() && !b.IsValid():
		return
	case !a.IsValid() && isList(b):
		a = reflect.Zero(b.Type())
	case !b.IsValid() && isList(a):
		b = reflect.Zero(a.Type())
	}
	switch {
	case !a.IsValid() || !b.IsValid() || w.summary && w.name(0) == "openAPIV3Schema":
		w.differs(a, b)
	case a.Type() != b.Type():
		w.leaves(a, b)
	case isList(a):
		w.lists(a, b)
	case a.Kind() == reflect.Map && a.Type().Key().Kind() == reflect.String:
		w.maps(a, b)
	case a.Kind() == reflect.Struct && fieldsOf(a.Type()) != nil:
		w.structs(a, b)
	default:
		w.leaves(a, b)
	}
}

func dereference(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value
}

func isList(value reflect.Value) bool {
	return value.Kind() == reflect.Slice && value.Type().Elem().Kind() != reflect.Uint8
}

func (w *walker) structs(a, b reflect.Value) {
	for _, f := range fieldsOf(a.Type()) {
		if !a.CanAddr() || !b.CanAddr() || !f.same(unsafe.Add(unsafe.Pointer(a.UnsafeAddr()), f.offset), unsafe.Add(unsafe.Pointer(b.UnsafeAddr()), f.offset)) {
			w.enter(step{name: f.name}, a.FieldByIndex(f.index), b.FieldByIndex(f.index))
		}
	}
}

func (w *walker) maps(a, b reflect.Value) {
	var keys []string
	switch entries := a.Interface().(type) {
	case map[string]any:
		keys = differingKeys(entries, b.Interface().(map[string]any), Equal)
	case map[string]string:
		keys = differingKeys(entries, b.Interface().(map[string]string), func(a, b string) bool { return a == b })
	default:
		for _, key := range append(a.MapKeys(), b.MapKeys()...) {
			keys = append(keys, key.String())
		}
	}
	slices.Sort(keys)
	for _, name := range slices.Compact(keys) {
		key := reflect.ValueOf(name).Convert(a.Type().Key())
		w.enter(step{name: name}, a.MapIndex(key), b.MapIndex(key))
	}
}

func differingKeys[V any](a, b map[string]V, same func(a, b V) bool) (keys []string) {
	for key, value := range a { // any order
		if other, present := b[key]; !present || !same(value, other) {
			keys = append(keys, key)
		}
	}
	for key := range b { // any order
		if _, present := a[key]; !present {
			keys = append(keys, key)
		}
	}
	return keys
}

func (w *walker) leaves(a, b reflect.Value) {
	if !w.sameLeaf(a, b) {
		w.differs(a, b)
	}
}

func (w *walker) sameLeaf(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Struct, reflect.Slice, reflect.Map:
		return equality.Semantic.DeepEqual(a.Interface(), b.Interface())
	}
	if a.Type() == b.Type() && a.Equal(b) {
		return true
	}
	// An unstructured quantity is a plain string or number, known only by its place.
	if !slices.Contains(resourceLists, w.name(1)) && w.name(0) != "sizeLimit" {
		return false
	}
	x, errX := resource.ParseQuantity(render(a))
	y, errY := resource.ParseQuantity(render(b))
	return errX == nil && errY == nil && x.Equal(y)
}

var resourceLists = []string{"allocatable", "capacity", "hard", "limits", "overhead", "requests"}
