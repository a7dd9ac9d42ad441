package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Check makes sure that an object says what it is. The getters of an
// unstructured object return nothing for a field of the wrong type, so a label
// written as a number would otherwise take all its labels away in silence.
func Check(object *unstructured.Unstructured) error {
	if err := checkText(object.Object["kind"], "kind", true); err != nil {
		return fmt.Errorf("the object %w", err)
	}
	if err := checkIdentity(object); err != nil {
		if name := object.GetName(); name != "" {
			return fmt.Errorf("%s %q %w", object.GetKind(), name, err)
		}
		return fmt.Errorf("the %s %w", object.GetKind(), err)
	}
	return nil
}

// ownGroups are those in which only Kubernetes itself defines kinds.
var ownGroups = []string{"", "apps", "autoscaling", "batch", "extensions", "policy"}

// CheckKind refuses a converted object that no server could hold, which would
// otherwise pass for a custom resource and do nothing.
func CheckKind(object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind().GroupKind()
	if _, builtIn := ClusterScoped(kind); builtIn || !slices.Contains(ownGroups, kind.Group) {
		return nil
	}
	return fmt.Errorf("no current API server has the kind %q in %s; check the kind and apiVersion of %q", kind.Kind, object.GetAPIVersion(), object.GetName())
}

func checkIdentity(object *unstructured.Unstructured) error {
	if err := checkText(object.Object["apiVersion"], "apiVersion", true); err != nil {
		return err
	}
	if version, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil || version.Version == "" {
		return fmt.Errorf("has the apiVersion %q; write GROUP/VERSION, such as apps/v1", object.GetAPIVersion())
	}
	metadata, ok := object.Object["metadata"].(map[string]any)
	if !ok {
		return errors.New("has no metadata.name; add one")
	}
	if err := checkText(metadata["name"], "metadata.name", true); err != nil {
		return err
	}
	if err := checkText(metadata["namespace"], "metadata.namespace", false); err != nil {
		return err
	}
	for _, name := range []string{"labels", "annotations"} {
		entries, ok := metadata[name].(map[string]any)
		if !ok && metadata[name] != nil {
			return fmt.Errorf("has %s as metadata.%s; write a mapping of names to text", describe(metadata[name]), name)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if err := checkText(entries[key], "metadata."+name+"["+key+"]", false); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkText(value any, path string, required bool) error {
	text, isText := value.(string)
	switch {
	case value != nil && !isText:
		return fmt.Errorf("has %s as %s, which must be text; put it in quotes", describe(value), path)
	case required && text == "":
		return fmt.Errorf("has no %s; add one", path)
	}
	return nil
}

// describe names the type of a value. It leaves text out, which may be secret.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return "text"
	case bool:
		return fmt.Sprintf("the boolean %t", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return "a number"
}
