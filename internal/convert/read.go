package convert

import (
	"math"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// reader fills typed values. Its methods report false if they had to give up.
type reader struct {
	// strict gives up on unknown fields.
	strict bool
}

func (r reader) fill(content map[string]any, typed any) bool {
	into := reflect.ValueOf(typed).Elem()
	if r.read(planOf(into.Type()), content, into) {
		return true
	}
	into.SetZero()
	return false
}

func (r reader) read(p *plan, value any, into reflect.Value) bool {
	if value == nil {
		return p.form != unplanned
	}
	if p.form == pointer {
		into.Set(reflect.New(into.Type().Elem()))
		return r.read(p.element, value, into.Elem())
	}
	switch value := value.(type) {
	case string:
		return readText(p.form, value, into)
	case int64:
		return readNumber(p.form, value, into)
	case bool:
		if p.form == truth {
			into.SetBool(value)
			return true
		}
	case []any:
		return p.form == list && value != nil && r.readList(p.element, value, into)
	case map[string]any:
		switch {
		case p.form == record:
			return r.readRecord(p, value, into)
		case p.form == stringMap && value != nil:
			return readStrings(value, into)
		case p.form == mapping && value != nil:
			return r.readMapping(p.element, value, into)
		}
	}
	return false
}

func readText(as form, value string, into reflect.Value) bool {
	switch as {
	case text:
		into.SetString(value)
		return true
	case timestamp:
		parsed, err := time.Parse(time.RFC3339, value)
		into.Addr().Interface().(*metav1.Time).Time = parsed.Local()
		return err == nil
	case quantity:
		parsed, err := resource.ParseQuantity(value)
		*into.Addr().Interface().(*resource.Quantity) = parsed
		return err == nil
	case intOrString:
		*into.Addr().Interface().(*intstr.IntOrString) = intstr.FromString(value)
		return true
	default:
		return false
	}
}

func readNumber(as form, value int64, into reflect.Value) bool {
	switch {
	case as == integer && !into.OverflowInt(value):
		into.SetInt(value)
	case as == intOrString && value >= math.MinInt32 && value <= math.MaxInt32:
		*into.Addr().Interface().(*intstr.IntOrString) = intstr.FromInt32(int32(value))
	default:
		return false
	}
	return true
}

func (r reader) readList(element *plan, items []any, into reflect.Value) bool {
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if !r.read(element, item, into.Index(i)) {
			return false
		}
	}
	return true
}

func (r reader) readRecord(p *plan, content map[string]any, into reflect.Value) bool {
	for name, value := range content { // any order
		if f := p.byName[name]; f == nil && r.strict || f != nil && !r.read(f.plan, value, into.FieldByIndex(f.index)) {
			return false
		}
	}
	return true
}

func readStrings(content map[string]any, into reflect.Value) bool {
	texts := make(map[string]string, len(content))
	for key, value := range content { // any order
		var ok bool
		if texts[key], ok = value.(string); !ok {
			return false
		}
	}
	into.Set(reflect.ValueOf(texts))
	return true
}

func (r reader) readMapping(element *plan, content map[string]any, into reflect.Value) bool {
	into.Set(reflect.MakeMapWithSize(into.Type(), len(content)))
	key, item := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
	for name, value := range content { // any order
		key.SetString(name)
		if item.SetZero(); !r.read(element, value, item) {
			return false
		}
		into.SetMapIndex(key, item)
	}
	return true
}
