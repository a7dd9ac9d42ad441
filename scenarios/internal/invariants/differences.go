package invariants

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/sim"
)

// Essence is an object without its status and the server's metadata. It shares all else.
func Essence(object kube.Object) any {
	if live, ok := object.(*unstructured.Unstructured); ok {
		fields := make(map[string]any, len(live.Object))
		for name, value := range live.Object { // any order
			if name != "status" && name != "apiVersion" {
				fields[name] = value
			}
		}
		metadata := map[string]any{}
		for _, name := range [...]string{"labels", "annotations"} {
			values, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", name)
			metadata[name], _ = values.(map[string]any)
		}
		fields["metadata"] = metadata
		return fields
	}
	copied := reflect.New(reflect.TypeOf(object).Elem())
	copied.Elem().Set(reflect.ValueOf(object).Elem())
	if status := copied.Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
	*copied.Elem().FieldByName("ObjectMeta").Addr().Interface().(*metav1.ObjectMeta) = metav1.ObjectMeta{Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	return copied.Interface()
}

// OrEmpty tells a key whose value is empty, as those of a node selector often are, from an absent one.
func OrEmpty(value string, object kube.Object, path string) string {
	if value != "" {
		return value
	}
	has := func(parent string, values map[string]string) bool {
		before, key, _ := strings.Cut(path, parent)
		_, present := values[strings.Trim(key, ".[]")]
		return present && key != "" && (before == "" || parent[0] == '.')
	}
	found := has("metadata.labels", object.GetLabels()) || has("metadata.annotations", object.GetAnnotations())
	if t := kube.TemplateOf(object); t != nil {
		found = found || has(".nodeSelector", t.Spec.NodeSelector) || has(".template.metadata.labels", t.Labels) || has(".template.metadata.annotations", t.Annotations)
	} else if configMap, ok := object.(*corev1.ConfigMap); ok {
		found = found || has("data", configMap.Data)
	}
	if found {
		return `""`
	}
	return ""
}

// mayBePrivate matches a path or a value that has environment variables or a probe's headers.
var mayBePrivate = regexp.MustCompile(`(?i)env|headers|authorization["']?[:=]`)

// describeDifference gives the values too, unless they are long or may be secret.
func describeDifference(key sim.Key, d fieldpath.Difference) string {
	const longest = 80
	secret := key.Kind == kube.Secrets.Kind && !strings.HasPrefix(d.Path, "metadata.labels") ||
		mayBePrivate.MatchString(d.Path+d.Old+d.New)
	shown := !secret && len(d.Old) <= longest && len(d.New) <= longest && !strings.Contains(d.Old+d.New, "\n")
	switch {
	case d.New == "" && shown:
		return fmt.Sprintf("%s (%s) is left over", d.Path, d.Old)
	case d.New == "":
		return d.Path + " is left over"
	case d.Old == "" && shown:
		return fmt.Sprintf("%s (%s) is missing", d.Path, d.New)
	case d.Old == "":
		return d.Path + " is missing"
	case shown:
		return fmt.Sprintf("%s is %s instead of %s", d.Path, d.Old, d.New)
	}
	return d.Path + " has another value"
}

// ChangedFields is [DifferingFields] without those that the write leaves to the server.
func ChangedFields(stored, sent kube.Object) (paths []string) {
	for _, d := range fieldpath.Diff(Essence(stored), Essence(sent)) {
		if d.New != "" && d.New != "0" {
			paths = append(paths, d.Path)
		}
	}
	return paths
}

// DifferingFields names the fields in which a write differed from the stored object.
func DifferingFields(stored, sent kube.Object) []string {
	return slices.DeleteFunc(fieldpath.Paths(stored, sent), IsBookkeeping)
}

func IsBookkeeping(path string) bool {
	return Under(path, "status") || path == "apiVersion" || path == "kind" || IsServerMetadata(path)
}

func IsServerMetadata(path string) bool {
	return Under(path, "metadata.resourceVersion", "metadata.generation", "metadata.uid", "metadata.creationTimestamp", "metadata.managedFields")
}

// Under reports whether a path is one of the fields, or inside one.
func Under(path string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		rest, ok := strings.CutPrefix(path, field)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// WithDifferences makes a finding say how an object differs from a fresh install.
func WithDifferences(f Finding, key sim.Key, differences []fieldpath.Difference) Finding {
	var words []string
	for _, d := range differences {
		words, f.Fields = append(words, describeDifference(key, d)), append(f.Fields, d.Path)
	}
	f.Message = "differs from a fresh install: " + Listed(words)
	return f
}
