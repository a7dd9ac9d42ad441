package objects

import (
	"bytes"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

var (
	quantityType = reflect.TypeFor[resource.Quantity]()
	timeType     = reflect.TypeFor[metav1.Time]()
	labelsType   = reflect.TypeFor[map[string]string]()
)

// Equal compares parts of typed objects as the API server does: quantities by
// value, times to the second, and nil like empty. It skips what they share.
func Equal[T any](a, b *T) bool { return equalValues(reflect.ValueOf(a), reflect.ValueOf(b)) }

// SameLabels compares labels, and does not read those that two objects share.
func SameLabels(a, b map[string]string) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() || maps.Equal(a, b)
}

// SameMetadata compares the metadata of two objects of one kind, but for their
// managed fields, which no back end sees to.
func SameMetadata(a, b kube.Object) bool {
	if content := Content(a); content != nil {
		return fieldpath.Equal(unmanaged(Map(content, "metadata")), unmanaged(Map(Content(b), "metadata")))
	}
	x, y := reflect.ValueOf(a).Elem().Field(1), reflect.ValueOf(b).Elem().Field(1)
	for i := range x.NumField() - 1 { // ManagedFields is the last
		if !equalValues(x.Field(i), y.Field(i)) {
			return false
		}
	}
	return true
}

func unmanaged(metadata map[string]any) map[string]any {
	if _, managed := metadata[managedFields]; managed {
		metadata = maps.Clone(metadata)
		delete(metadata, managedFields)
	}
	return metadata
}

// SameStatus compares the status of two objects of a kind that has one.
func SameStatus(a, b kube.Object) bool {
	if content := Content(a); content != nil {
		return fieldpath.Equal(content["status"], Content(b)["status"])
	}
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	return equalValues(x.Field(x.NumField()-1), y.Field(x.NumField()-1))
}

// SameBody compares all but the type and metadata of two objects of one kind.
func SameBody(a, b kube.Object) bool {
	if x, y := Content(a), Content(b); x != nil {
		for key, value := range x { // any order
			if key != "metadata" && key != "apiVersion" && !fieldpath.Equal(value, y[key]) {
				return false
			}
		}
		return len(x) == len(y)
	}
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	for i := 2; i < x.NumField(); i++ { // after TypeMeta and ObjectMeta
		if !equalValues(x.Field(i), y.Field(i)) {
			return false
		}
	}
	return true
}

func equalValues(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.String:
		return a.String() == b.String()
	case reflect.Pointer:
		return a.Pointer() == b.Pointer() || !a.IsNil() && !b.IsNil() && equalValues(a.Elem(), b.Elem())
	case reflect.Slice:
		return a.Len() == b.Len() && (a.Len() == 0 || a.Pointer() == b.Pointer() || equalSlices(a, b))
	case reflect.Map:
		return a.Len() == b.Len() && (a.Len() == 0 || a.Pointer() == b.Pointer() || equalMaps(a, b))
	case reflect.Struct:
		return equalStructs(a, b)
	case reflect.Interface:
		return reflect.DeepEqual(a.Interface(), b.Interface())
	default:
		return a.Equal(b)
	}
}

func equalSlices(a, b reflect.Value) bool {
	if a.Type().Elem().Kind() == reflect.Uint8 {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	for i := range a.Len() {
		if !equalValues(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

func equalMaps(a, b reflect.Value) bool {
	if a.Type() == labelsType {
		return maps.Equal(a.Interface().(map[string]string), b.Interface().(map[string]string))
	}
	for entry := a.MapRange(); entry.Next(); {
		if other := b.MapIndex(entry.Key()); !other.IsValid() || !equalValues(entry.Value(), other) {
			return false
		}
	}
	return true
}

func equalStructs(a, b reflect.Value) bool {
	switch a.Type() {
	case quantityType:
		x, _ := reflect.TypeAssert[resource.Quantity](a)
		y, _ := reflect.TypeAssert[resource.Quantity](b)
		return x.Cmp(y) == 0
	case timeType:
		x, _ := reflect.TypeAssert[metav1.Time](a)
		y, _ := reflect.TypeAssert[metav1.Time](b)
		return x.Unix() == y.Unix()
	}
	for i := range a.NumField() {
		if !equalValues(a.Field(i), b.Field(i)) {
			return false
		}
	}
	return true
}
