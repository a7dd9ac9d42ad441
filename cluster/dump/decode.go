package dump

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// decoded is what a piece holds.
type decoded struct {
	objects []copyIn
	// listed are the kinds of its lists, and dropped those of the objects not kept.
	listed, dropped []schema.GroupKind
	warnings        []string
	record          record
	// doubt tells of something that is no Kubernetes object. It is an error
	// only in a file that has objects, or must have.
	doubt error
	err   error
}

func (p piece) decode() (d decoded) {
	if p.file.readRecord != nil {
		return decoded{record: p.file.readRecord(p.text)}
	}
	if p.json && p.decodeDirectly(&d) {
		return d
	}
	nodes, err := p.nodes()
	if err != nil {
		return decoded{err: err}
	}
	for _, node := range nodes {
		value, warnings, err := manifest.Value(p.file.name, node)
		if d.warnings = append(d.warnings, warnings...); err == nil {
			err = p.unpack(&d, node, value, p.implied)
		}
		if err != nil {
			return decoded{err: err}
		}
	}
	if last := len(d.objects) - 1; p.atEnd && last >= 0 && cutShort(d.objects[last].object) {
		d.err = manifest.Errorf(p.file.name, p.line, "the file ends before the status of %s, so it is truncated; save it again", kube.KeyOf(d.objects[last].object))
	}
	return d
}

// decodeDirectly takes the usual JSON object straight to its type, several
// times faster. It leaves all else, and every error, to the general way.
func (p piece) decodeDirectly(d *decoded) (ok bool) {
	kind := p.ownKind()
	if kind.Kind == "" {
		kind = p.implied
	}
	if kind := manifest.Current(kind).GroupKind(); isDropped(kind) && jsontext.Value(p.text).IsValid() && !strings.HasSuffix(kind.Kind, "List") {
		d.dropped = append(d.dropped, kind)
		return true
	}
	object, typed := manifest.New(kind.GroupKind()).(kube.Object)
	if !typed || kind.Version != "v1" {
		return false
	}
	if json.Unmarshal(p.text, object, json.RejectUnknownMembers(true)) != nil {
		if object = manifest.New(kind.GroupKind()).(kube.Object); json.Unmarshal(p.text, object) != nil || handWritten(object) {
			return false
		}
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	if object.GetName() == "" || lacks(object) != "" {
		return false
	}
	d.objects = append(d.objects, copyIn{tidy(object), p.file, p.line})
	return true
}

// itemKind returns the kind of a typed list's items, which is empty for a List.
func itemKind(list schema.GroupVersionKind) (kind schema.GroupVersionKind, isList bool) {
	if list.Kind, isList = strings.CutSuffix(list.Kind, "List"); !isList || list.Kind == "" {
		return kind, isList
	}
	return list, true
}

func (p piece) unpack(d *decoded, node *yaml.Node, value any, implied schema.GroupVersionKind) error {
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			at := node
			if node.Kind == yaml.SequenceNode && i < len(node.Content) {
				at = node.Content[i]
			}
			if err := p.unpack(d, at, item, implied); err != nil {
				return err
			}
		}
	case map[string]any:
		return p.unpackMapping(d, node, &unstructured.Unstructured{Object: value}, implied)
	default:
		d.doubt = manifest.Errorf(p.file.name, node.Line, "found text where a Kubernetes object should be; save the dump with `kubectl get -o yaml` or `-o json`")
		return nil
	}
	if !implied.Empty() {
		d.listed = append(d.listed, manifest.Current(implied).GroupKind())
	}
	return nil
}

func (p piece) unpackMapping(d *decoded, node *yaml.Node, object *unstructured.Unstructured, implied schema.GroupVersionKind) error {
	items, hasItems := object.Object["items"]
	switch kind, isList := itemKind(object.GroupVersionKind()); {
	case hasItems && isList:
		collected, _, _ := unstructured.NestedStringSlice(object.Object, manifest.CollectedField)
		for _, kind := range collected {
			d.listed = append(d.listed, schema.ParseGroupKind(kind))
		}
		if collected != nil {
			d.record = snapshotRecord(object.Object)
		}
		return p.unpack(d, manifest.Field(node, "items"), items, kind)
	case hasItems && object.GetKind() == "" && p.json:
		// JSON that parses is whole, and jq often leaves the kind out.
		return p.unpack(d, manifest.Field(node, "items"), items, implied)
	case hasItems && (p.emptied || object.GetName() == "" && object.GetAPIVersion() != ""):
		return manifest.Errorf(p.file.name, node.Line, "the items are not followed by `kind: List`, so the file is truncated; save it again")
	case object.GetKind() == "" && !implied.Empty():
		object.SetGroupVersionKind(implied)
	}
	if kind := manifest.Current(object.GroupVersionKind()).GroupKind(); isDropped(kind) {
		d.dropped = append(d.dropped, kind)
		return nil
	}
	kept, err := keep(object)
	switch {
	case err == nil:
		d.objects = append(d.objects, copyIn{kept, p.file, node.Line})
	case meantAsObject(object):
		return manifest.Errorf(p.file.name, node.Line, "%v", err)
	case d.doubt == nil:
		d.doubt = manifest.Errorf(p.file.name, node.Line, "%v", err)
	}
	return nil
}

func keep(object *unstructured.Unstructured) (kube.Object, error) {
	object = manifest.Convert(object)
	if err := manifest.Check(object); err != nil {
		return nil, err
	}
	typed, err := manifest.Typed(object)
	if err := cmp.Or(err, manifest.CheckKind(object)); err != nil {
		return nil, err
	}
	if handWritten(object) {
		if err := checkFields(object); err != nil {
			return nil, err
		}
	}
	kept := kube.Object(object)
	if typed != nil {
		kept = typed.(kube.Object)
	}
	if field := lacks(kept); field != "" {
		return nil, errors.New(kube.KeyOf(kept).String() + " has no " + field + "; the file may be truncated")
	}
	return tidy(kept), nil
}

// meantAsObject tells a faulty object from the configuration files that look
// like one, such as a kubeconfig or a Chart.yaml.
func meantAsObject(object *unstructured.Unstructured) bool {
	_, versioned := object.Object["apiVersion"]
	switch {
	case versioned && len(object.Object) <= 2 && object.Object["name"] == nil:
		// No whole file is this short.
		return true
	case handWritten(object) && object.GetName() != "" && (versioned || object.GetKind() != "" || object.Object["spec"] != nil):
		return true
	case object.GetKind() == "":
		return versioned && object.Object["spec"] != nil
	}
	_, builtIn := manifest.ClusterScoped(manifest.Current(object.GroupVersionKind()).GroupKind())
	return builtIn || object.GetKind() == "List" || object.GetName() != "" && object.GetAPIVersion() != ""
}

// lacks names a field that no object of the kind is without.
func lacks(object kube.Object) string {
	if pod, ok := object.(*corev1.Pod); ok && len(pod.Spec.Containers) == 0 {
		return "spec.containers"
	}
	if template := kube.TemplateOf(object); template != nil && len(template.Spec.Containers) == 0 {
		return "containers in its pod template"
	}
	return ""
}

var phases = []string{"Pending", "Running", "Succeeded", "Failed", "Unknown", "Available", "Bound", "Released", "Lost"}

// cutShort recognizes an object from a server that lacks what a server always
// prints near its end. YAML that is cut between two lines still parses.
func cutShort(object kube.Object) bool {
	if object.GetResourceVersion() == "" {
		return false
	}
	switch object := object.(type) {
	case *corev1.Pod:
		return !slices.Contains(phases, string(object.Status.Phase))
	case *corev1.PersistentVolume:
		return !slices.Contains(phases, string(object.Status.Phase))
	case *corev1.PersistentVolumeClaim:
		return !slices.Contains(phases, string(object.Status.Phase))
	case *corev1.Node:
		conditions := object.Status.Conditions
		return len(conditions) == 0 || conditions[len(conditions)-1].Type == ""
	}
	return false
}
