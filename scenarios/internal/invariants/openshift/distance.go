package openshift

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
)

// absent is the gap to an object that does not exist.
const absent = 1 << 20

// progress is how much nearer to a manifest a write took its object.
func progress(m *payload.Manifest, before, after kube.Object) int {
	return distance(m, before) - distance(m, after)
}

// distance counts the values that a manifest sets and an object does not have. It
// needs no merge rule, so it tells whose write a write was for any orchestrator.
func distance(m *payload.Manifest, object kube.Object) int {
	if deletes(m) {
		if object == nil || object.GetDeletionTimestamp() != nil {
			return 0
		}
		return 1
	}
	if object == nil {
		return absent
	}
	if live, ok := object.(*unstructured.Unstructured); ok {
		missed := 0
		for name, want := range m.Object.Object { // any order
			if name != "status" && name != "apiVersion" {
				missed += treeDistance(want, live.Object[name], 0)
			}
		}
		return missed
	}
	if reflect.TypeOf(m.Typed) != reflect.TypeOf(object) {
		return 0
	}
	want, have := reflect.ValueOf(m.Typed).Elem(), reflect.ValueOf(object).Elem()
	missed := 0
	for i := range want.NumField() {
		if name := want.Type().Field(i).Name; name != "Status" && name != "TypeMeta" {
			missed += valueDistance(want.Field(i), have.Field(i), absent)
		}
	}
	return missed
}

func treeDistance(want, have any, depth int) int {
	// Below this lie the schemas of CRDs, which are huge and count as one value each.
	const deepest = 4
	missed := 0
	switch wanted := want.(type) {
	case nil:
		return 0
	case map[string]any:
		if depth < deepest {
			for name, value := range wanted { // any order
				missed += treeDistance(value, field(have, name), depth+1)
			}
			return missed
		}
	case []any:
		if live, _ := have.([]any); depth < deepest && len(live) == len(wanted) {
			for i := range wanted {
				missed += treeDistance(wanted[i], live[i], depth+1)
			}
			return missed
		}
	}
	if fieldpath.Equal(want, have) {
		return 0
	}
	return 1
}

var quantityType = reflect.TypeFor[resource.Quantity]()

// valueDistance may stop counting once it has reached enough.
func valueDistance(want, have reflect.Value, enough int) int {
	if want.IsZero() {
		return 0
	}
	if !have.IsValid() {
		have = reflect.Zero(want.Type())
	}
	if want.Kind() == reflect.String {
		return differs(want.String() == have.String())
	}
	// Most parts are the same, which is much quicker to see than to count.
	if want.CanAddr() && fieldpath.SameValues(want, have) {
		return 0
	}
	missed := 0
	switch want.Kind() {
	case reflect.Pointer:
		if have.IsNil() {
			missed++
		} else if want.Elem().Kind() != reflect.Struct {
			return differs(want.Elem().Equal(have.Elem()))
		}
		missed += valueDistance(want.Elem(), have.Elem(), enough)
	case reflect.Struct:
		if want.Type() == quantityType {
			return differs(want.Interface().(resource.Quantity).Equal(have.Interface().(resource.Quantity)))
		}
		for i := 0; i < want.NumField() && missed < enough; i++ {
			if value := want.Field(i); value.CanInterface() {
				missed += valueDistance(value, have.Field(i), enough-missed)
			}
		}
	case reflect.Map:
		for entries := want.MapRange(); entries.Next(); {
			missed += valueDistance(entries.Value(), have.MapIndex(entries.Key()), enough)
		}
	case reflect.Slice:
		return listDistance(want, have)
	default:
		return differs(want.Equal(have))
	}
	return missed
}

// listDistance matches each wanted entry with the live one nearest to it.
func listDistance(want, have reflect.Value) int {
	if want.Type().Elem().Kind() == reflect.Uint8 {
		return differs(string(want.Bytes()) == string(have.Bytes()))
	}
	missed := 0
	for i := range want.Len() {
		entry := want.Index(i)
		if have.Len() == 0 {
			missed += valueDistance(entry, reflect.Value{}, absent)
			continue
		}
		// The entry in the same place is nearly always the nearest, so the search starts there.
		least := absent
		for k := i; k < i+have.Len() && least > 0; k++ {
			least = min(least, valueDistance(entry, have.Index(k%have.Len()), least))
		}
		missed += least
	}
	return missed
}

func differs(equal bool) int {
	if equal {
		return 0
	}
	return 1
}
