package manifest

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/internal/kinds"
)

// New returns an empty object of a kind's client-go type, in its current
// version, or nil for a kind that is stored unstructured.
func New(kind schema.GroupKind) runtime.Object {
	row := kinds.Find(kind)
	if row == nil || !row.Is(kinds.Typed) {
		return nil
	}
	object := reflect.New(row.Type).Interface().(runtime.Object)
	object.GetObjectKind().SetGroupVersionKind(row.Current())
	return object
}

// ClusterScoped reports whether a kind is known to have no namespace, and
// whether a current API server has it without a CRD. Of the other kinds it
// knows OpenShift's that bear on an update.
func ClusterScoped(kind schema.GroupKind) (clusterScoped, builtIn bool) {
	if row := kinds.Find(kind); row != nil {
		return !row.Is(kinds.Namespaced), !row.Versions[0].Superseded()
	}
	switch kind.Group {
	case "config.openshift.io":
		return kind.Kind == "ClusterVersion" || kind.Kind == "ClusterOperator", false
	case "machineconfiguration.openshift.io":
		return true, false
	case "security.openshift.io":
		return kind.Kind == "SecurityContextConstraints", false
	}
	return false, false
}
