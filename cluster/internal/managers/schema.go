package managers

import (
	"maps"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdconfigurations "k8s.io/apiextensions-apiserver/pkg/client/applyconfiguration"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// schemas has the merge schema of each kind that has needed one.
type schemas map[schema.GroupVersionKind]*merger

var (
	builtInTypes    = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })
	definitionTypes = sync.OnceValue(func() managedfields.TypeConverter {
		own := runtime.NewScheme()
		utilruntime.Must(apiextensionsv1.AddToScheme(own))
		return crdconfigurations.NewTypeConverter(own)
	})
)

func (s schemas) manager(kind *kinds.Kind, subresource string) (*managedfields.FieldManager, error) {
	m := s[kind.GroupVersionKind]
	if m == nil || m.kind != kind { // a changed CRD gives a new kind
		types, err := typesOf(kind)
		if err != nil {
			return nil, err
		}
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(kind.GroupVersionKind)
		sample, err := types.ObjectToTyped(empty)
		if err != nil {
			return nil, err
		}
		m = &merger{kind, typed.ParseableType{Schema: sample.Schema(), TypeRef: sample.TypeRef()}}
		s[kind.GroupVersionKind] = m
	}
	ignored := fieldpath.NewExcludeFilterSetMap(map[fieldpath.APIVersion]*fieldpath.Set{
		fieldpath.APIVersion(kind.GroupVersion().String()): resetFields(kind, subresource),
	})
	return managedfields.NewDefaultFieldManager(m, m, m, m, kind.GroupVersionKind, kind.GroupVersion(), subresource, ignored)
}

// resetFields are those that a write cannot set, and so does not own.
func resetFields(kind *kinds.Kind, subresource string) *fieldpath.Set {
	path := fieldpath.MakePathOrDie
	switch {
	case !kind.Is(kinds.Status):
		return fieldpath.NewSet()
	case subresource != status:
		return fieldpath.NewSet(path("status"))
	case kind.GroupKind() == kube.CRDs:
		return fieldpath.NewSet(path("spec"), path("metadata"))
	case kind.GroupKind() == kube.Deployments.GroupKind:
		return fieldpath.NewSet(path("spec"), path("metadata", "labels"))
	case kind.GroupKind() == kube.Pods.GroupKind:
		return fieldpath.NewSet(path("spec"), path("metadata", "deletionTimestamp"), path("metadata", "ownerReferences"))
	}
	return fieldpath.NewSet(path("spec"))
}

func typesOf(kind *kinds.Kind) (managedfields.TypeConverter, error) {
	switch {
	case kind.HasGoType():
		return builtInTypes(), nil
	case kind.GroupKind() == kube.CRDs:
		return definitionTypes(), nil
	}
	root := kind.Schema
	if root == nil {
		root = fields{"type": "object", preserveUnknown: true}
	}
	root = withMetadata(root, true)
	root["x-kubernetes-group-version-kind"] = []any{fields{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}}
	text, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	var model spec.Schema
	if err := json.Unmarshal(text, &model); err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(map[string]*spec.Schema{kind.Kind: &model}, false)
}

type fields = map[string]any

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// withMetadata returns a copy of a schema in which each resource has its type and metadata.
func withMetadata(original fields, resource bool) fields {
	node, properties := maps.Clone(original), fields{}
	for name, property := range objects.Map(node, "properties") { // any order
		if property, ok := property.(fields); ok {
			properties[name] = withMetadata(property, false)
		}
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child := objects.Map(node, key); child != nil {
			node[key] = withMetadata(child, false)
		}
	}
	if resource || node["x-kubernetes-embedded-resource"] == true {
		properties["apiVersion"], properties["kind"], properties["metadata"] = text, text, objectMeta
	}
	if len(properties) > 0 {
		node["properties"] = properties
	}
	return node
}

var (
	text, number, flag = fields{"type": "string"}, fields{"type": "integer"}, fields{"type": "boolean"}
	textMap            = fields{"type": "object", "additionalProperties": text}
	// objectMeta is how ObjectMeta merges. The module that has its OpenAPI would bring in a whole API server.
	objectMeta = fields{"type": "object", "properties": fields{
		"name": text, "generateName": text, "namespace": text, "selfLink": text, "uid": text, "resourceVersion": text,
		"generation": number, "creationTimestamp": text, "deletionTimestamp": text, "deletionGracePeriodSeconds": number,
		"labels": textMap, "annotations": textMap,
		"finalizers":    fields{"type": "array", "items": text, "x-kubernetes-list-type": "set"},
		"managedFields": fields{"type": "array", "items": fields{"type": "object", preserveUnknown: true}},
		"ownerReferences": fields{
			"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"uid"},
			"items": fields{"type": "object", "x-kubernetes-map-type": "atomic", "properties": fields{
				"apiVersion": text, "kind": text, "name": text, "uid": fields{"type": "string", "default": ""}, "controller": flag, "blockOwnerDeletion": flag,
			}},
		},
	}}
)

// blank is the content of an object that has nothing set.
func blank(kind *kinds.Kind) (fields, error) {
	switch {
	case kind.GroupKind() == kube.CRDs:
		return convert.Content(&apiextensionsv1.CustomResourceDefinition{})
	case !kind.HasGoType():
		return fields{}, nil
	}
	empty, err := scheme.Scheme.New(kind.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	return convert.Content(empty)
}
