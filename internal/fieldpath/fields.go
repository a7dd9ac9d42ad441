package fieldpath

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

type field struct {
	*comparer
	name   string
	index  []int
	offset uintptr
}

// fieldCache holds a []field for each struct type.
var fieldCache sync.Map

// fieldsOf lists a struct's fields under their JSON names. It is nil for a type
// that encodes itself, such as a time or a quantity, which is one value.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
		fields = jsonFields(t)
	}
	fieldCache.Store(t, fields)
	return fields
}

func jsonFields(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		f := t.Field(i)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case !f.IsExported() || name == "-":
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			for _, inlined := range jsonFields(f.Type) {
				fields = append(fields, field{inlined.comparer, inlined.name, append([]int{i}, inlined.index...), f.Offset + inlined.offset})
			}
		default:
			fields = append(fields, field{comparerOf(f.Type), cmp.Or(name, f.Name), f.Index, f.Offset})
		}
	}
	return fields
}

// member returns a field of a struct or unstructured map as text, or "".
func member(object reflect.Value, name string) string {
	switch object = dereference(object); object.Kind() {
	case reflect.Struct:
		for _, f := range fieldsOf(object.Type()) {
			if f.name == name {
				return render(dereference(object.FieldByIndex(f.index)))
			}
		}
	case reflect.Map:
		if fields, ok := object.Interface().(map[string]any); ok {
			return render(reflect.ValueOf(fields[name]))
		}
	}
	return ""
}
