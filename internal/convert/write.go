package convert

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// write returns the unstructured form of a value, or false if it had to give up.
func write(p *plan, value reflect.Value) (any, bool) {
	if (p.form == pointer || p.form == list || p.form == stringMap || p.form == mapping) && value.IsNil() {
		return nil, true
	}
	switch p.form {
	case text:
		return value.String(), true
	case truth:
		return value.Bool(), true
	case integer:
		return value.Int(), true
	case timestamp:
		return as[metav1.Time](value).ToUnstructured(), true
	case quantity:
		return as[resource.Quantity](value).ToUnstructured(), true
	case intOrString:
		either := as[intstr.IntOrString](value)
		if either.Type == intstr.String {
			return either.StrVal, true
		}
		return int64(either.IntVal), either.Type == intstr.Int
	case pointer:
		return write(p.element, value.Elem())
	case list:
		return writeList(p.element, value)
	case stringMap:
		content := make(map[string]any, value.Len())
		for key, item := range as[map[string]string](value) { // any order
			content[key] = item
		}
		return content, true
	case mapping:
		return writeMapping(p.element, value)
	case record:
		return writeRecord(p, value)
	default:
		return nil, false
	}
}

func as[T any](value reflect.Value) T {
	typed, _ := reflect.TypeAssert[T](value)
	return typed
}

func writeList(element *plan, value reflect.Value) (_ any, ok bool) {
	items := make([]any, value.Len())
	for i := range items {
		if items[i], ok = write(element, value.Index(i)); !ok {
			return nil, false
		}
	}
	return items, true
}

func writeMapping(element *plan, value reflect.Value) (_ any, ok bool) {
	content := make(map[string]any, value.Len())
	for entry := value.MapRange(); entry.Next(); {
		if content[entry.Key().String()], ok = write(element, entry.Value()); !ok {
			return nil, false
		}
	}
	return content, true
}

func writeRecord(p *plan, value reflect.Value) (_ any, ok bool) {
	content := map[string]any{}
	for _, f := range p.fields {
		member := value.FieldByIndex(f.index)
		if f.omits(member) {
			continue
		}
		if content[f.name], ok = write(f.plan, member); !ok {
			return nil, false
		}
	}
	return content, true
}

func (f *field) omits(value reflect.Value) bool {
	switch kind := value.Kind(); {
	case f.omitZero && f.form == timestamp:
		return as[metav1.Time](value).Time.IsZero()
	case f.omitEmpty && (kind == reflect.Slice || kind == reflect.Map):
		return value.Len() == 0
	default:
		return (f.omitZero || f.omitEmpty && kind != reflect.Struct) && value.IsZero()
	}
}
