package dump

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// handWritten reports whether no server has stored an object. One that was
// stored may have fields and values that only its own server knows.
func handWritten(object kube.Object) bool {
	return object.GetUID() == "" && object.GetResourceVersion() == ""
}

// checkFields refuses the unknown fields of a built-in kind, as kubectl does.
func checkFields(object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	if _, builtIn := manifest.ClusterScoped(kind.GroupKind()); !builtIn || !scheme.Scheme.Recognizes(kind) {
		return nil
	}
	empty, err := scheme.Scheme.New(kind)
	if err != nil {
		return err
	}
	unknown, err := manifest.UnknownFields(object, empty)
	if len(unknown) > 0 {
		return fmt.Errorf("%s %q has unknown fields, which `kubectl apply` would refuse: %s; check their spelling and indentation", kind.Kind, object.GetName(), some(unknown))
	}
	return err
}

// checkGroups refuses a misspelt apiVersion, which would make a workload or a
// budget a custom resource that does nothing.
func checkGroups(written []copyIn) error {
	for _, found := range written {
		kind := kube.KindOf(found.object)
		if _, builtIn := manifest.ClusterScoped(kind); builtIn {
			continue
		}
		for _, meant := range slices.Concat(restoreOrder, podsAndOwners) {
			if meant.Kind == kind.Kind && (!strings.Contains(kind.Group, ".") || meant.Group+".k8s.io" == kind.Group) {
				return manifest.Errorf(found.file.name, found.line, "no API server has the kind %s in the group %q; write apiVersion: %s",
					kind.Kind, kind.Group, meant.WithVersion("v1").GroupVersion())
			}
		}
	}
	return nil
}

// checkValues refuses what an API server would find invalid.
func checkValues(written []copyIn) error {
	for _, found := range written {
		if err := memory.Validate(found.object); err != nil {
			return manifest.Errorf(found.file.name, found.line, "`kubectl apply` would refuse this: %v", err)
		}
	}
	return nil
}
