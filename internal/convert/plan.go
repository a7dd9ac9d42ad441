package convert

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// form is the way in which a type's values are converted.
type form int

const (
	// unplanned values are left to apimachinery.
	unplanned form = iota
	text
	truth
	integer
	timestamp
	quantity
	intOrString
	pointer
	list
	stringMap
	mapping
	record
)

var (
	formsByType = map[reflect.Type]form{
		reflect.TypeFor[metav1.Time](): timestamp, reflect.TypeFor[resource.Quantity](): quantity,
		reflect.TypeFor[intstr.IntOrString](): intOrString, reflect.TypeFor[map[string]string](): stringMap,
	}
	formsByKind = map[reflect.Kind]form{
		reflect.String: text, reflect.Bool: truth, reflect.Int: integer, reflect.Int32: integer, reflect.Int64: integer,
		reflect.Pointer: pointer, reflect.Slice: list, reflect.Map: mapping, reflect.Struct: record,
	}
)

type plan struct {
	form form
	// element is that of a pointer, list or mapping.
	element *plan
	fields  []*field
	byName  map[string]*field
}

type field struct {
	*plan
	name                string
	index               []int
	omitEmpty, omitZero bool
}

// plans holds a *plan for each type.
var plans sync.Map

func planOf(t reflect.Type) *plan {
	known, found := plans.Load(t)
	if !found {
		known, _ = plans.LoadOrStore(t, planner{}.plan(t))
	}
	return known.(*plan)
}

// planner has the plans that were begun, since a type may contain itself.
type planner map[reflect.Type]*plan

func (begun planner) plan(t reflect.Type) *plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &plan{form: formOf(t)}
	begun[t] = p
	if p.form == pointer || p.form == list || p.form == mapping {
		p.element = begun.plan(t.Elem())
	}
	if p.form == record {
		p.byName = map[string]*field{}
		if !begun.addFields(p, t, nil) {
			p.form = unplanned
		}
	}
	return p
}

func formOf(t reflect.Type) form {
	if special, found := formsByType[t]; found {
		return special
	}
	methods := reflect.PointerTo(t)
	ownEncoding := methods.Implements(reflect.TypeFor[json.Marshaler]()) || methods.Implements(reflect.TypeFor[json.Unmarshaler]())
	if ownEncoding || t.Kind() == reflect.Map && t.Key().Kind() != reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		return unplanned
	}
	return formsByKind[t.Kind()]
}

// addFields reports false if a struct has a field that no plan covers.
func (begun planner) addFields(p *plan, t reflect.Type, within []int) bool {
	for i := range t.NumField() {
		declared, index := t.Field(i), append(slices.Clip(within), i)
		tag := strings.Split(declared.Tag.Get("json"), ",")
		if declared.Anonymous && tag[0] == "" {
			if formOf(declared.Type) != record || !begun.addFields(p, declared.Type, index) {
				return false
			}
			continue
		}
		f := &field{begun.plan(declared.Type), tag[0], index, slices.Contains(tag[1:], "omitempty"), slices.Contains(tag[1:], "omitzero")}
		ownZero := reflect.PointerTo(declared.Type).Implements(reflect.TypeFor[interface{ IsZero() bool }]())
		if f.name == "" || f.name == "-" || p.byName[f.name] != nil || f.omitZero && ownZero && f.form != timestamp {
			return false
		}
		p.fields, p.byName[f.name] = append(p.fields, f), f
	}
	return true
}
