package objects

import (
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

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
	x, y := metadataOf(a), metadataOf(b)
	if len(x.ManagedFields)+len(y.ManagedFields) > 0 {
		x, y = new(*x), new(*y)
		x.ManagedFields, y.ManagedFields = nil, nil
	}
	return fieldpath.Same(x, y)
}

func metadataOf(typed kube.Object) *metav1.ObjectMeta {
	return typed.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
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
	return fieldpath.SameValues(x.Field(x.NumField()-1), y.Field(x.NumField()-1))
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
		if !fieldpath.SameValues(x.Field(i), y.Field(i)) {
			return false
		}
	}
	return true
}

// CopiedForStatus reports whether a typed object is a shallow copy of a stored one, with no change but to its status.
func CopiedForStatus(copied, stored kube.Object) bool {
	x, y := reflect.ValueOf(copied), reflect.ValueOf(stored)
	fields := x.Elem()
	beforeStatus := fields.Field(fields.NumField()-1).UnsafeAddr() - fields.UnsafeAddr()
	return copied != stored && fieldpath.SameBytes(x.UnsafePointer(), y.UnsafePointer(), beforeStatus)
}
