package memory

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/customschema"
	"github.com/upsim/upsim/internal/fieldpath"
)

// decode returns a copy of a body with its defaults and without unknown fields.
// The caller may replace its top-level and metadata fields.
func decode(kind *kinds.Kind, body kube.Object) (decoded kube.Object, err error) {
	switch {
	case kind.Typed():
		decoded = withDefaults(body)
	case hasGoType(kind):
		decoded, err = decodeByType(kind, objects.Content(body))
	default:
		decoded, err = decodeBySchema(kind, objects.Content(body))
	}
	if err != nil {
		return nil, kind.Undecodable(err)
	}
	decoded.SetManagedFields(nil)
	decoded.SetSelfLink("")
	return decoded, nil
}

// decodeStatus is [decode] for a body of which only the status counts. Metadata that is as stored needs no look.
func decodeStatus(kind *kinds.Kind, body, stored kube.Object) (kube.Object, error) {
	content := objects.Content(body)
	if !kind.Custom() || !fieldpath.Equal(content["metadata"], objects.Content(stored)["metadata"]) {
		return decode(kind, body)
	}
	content, err := decodeContent(kind, content)
	if err != nil {
		return nil, kind.Undecodable(err)
	}
	return &unstructured.Unstructured{Object: content}, nil
}

// Decode returns a copy of a body as field managers see it: with its defaults,
// and before admission.
func Decode(kind *kinds.Kind, body kube.Object) (kube.Object, error) { return decode(kind, body) }

func hasGoType(kind *kinds.Kind) bool { return kind.HasGoType() }

// decodeByType takes a built-in kind that is stored unstructured through its Go type.
func decodeByType(kind *kinds.Kind, content map[string]any) (kube.Object, error) {
	typed, err := scheme.Scheme.New(kind.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	if err := convert.Into(content, typed); err != nil {
		return nil, err
	}
	fillRareKind(typed)
	content, err = convert.Content(typed)
	return &unstructured.Unstructured{Object: content}, err
}

// decodeBySchema decodes custom resources, CRDs and APIServices.
func decodeBySchema(kind *kinds.Kind, body map[string]any) (kube.Object, error) {
	var metadata metav1.ObjectMeta
	if err := convert.Into(objects.Map(body, "metadata"), &metadata); err != nil {
		return nil, err
	}
	content, err := decodeContent(kind, body)
	if err != nil {
		return nil, err
	}
	content["metadata"], err = convert.Content(&metadata)
	content["apiVersion"] = kind.Group + "/" + kind.Stored
	return &unstructured.Unstructured{Object: content}, err
}

// decodeContent returns a map whose top-level fields may be replaced.
func decodeContent(kind *kinds.Kind, body map[string]any) (map[string]any, error) {
	plain := objects.PlainJSON(body)
	switch {
	case kind.GroupKind() == kube.CRDs && plain:
		return decodeSharedDefinition(body)
	case kind.Custom() && plain && customschema.Of(kind.Schema).Conforms(body):
		return maps.Clone(body), nil
	}
	content := objects.CopyJSON(body).(map[string]any)
	switch {
	case kind.Custom():
		_, err := customschema.Of(kind.Schema).Conform(content)
		return content, err
	case kind.GroupKind() == kube.CRDs:
		return decodeDefinition(content)
	}
	fill(objects.Map(content, "spec", "service"), "port", int64(443))
	return content, nil
}

// fill gives a map a value where it has none.
func fill(content map[string]any, key string, value any) {
	if content != nil && (content[key] == nil || content[key] == "") {
		content[key] = value
	}
}
