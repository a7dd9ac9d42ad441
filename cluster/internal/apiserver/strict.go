package apiserver

import (
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/patches"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/customschema"
	"github.com/upsim/upsim/internal/manifest"
)

// checkFields is strict field validation. An apply needs none: it never takes an unknown field.
func checkFields(r *backend.Request) error {
	if !r.Strict || r.IsApply() {
		return nil
	}
	content := objects.Content(r.Object)
	if r.Patch != nil && r.Before != nil && patches.Check(r.Served, r.PatchType) == nil {
		content, _ = patches.Apply(r.Served, r.Before, r.PatchType, r.Patch) // the back end refuses a bad one
	}
	unknown := unknownFields(r.Served, content)
	if len(unknown) == 0 {
		return nil
	}
	for i, path := range unknown {
		unknown[i] = fmt.Sprintf("unknown field %q", path)
	}
	problem := "strict decoding error: " + strings.Join(unknown, ", ")
	if r.Patch != nil {
		return apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{field.Invalid(field.NewPath("patch"), "", problem)})
	}
	return r.Served.Undecodable(errors.New(problem))
}

// unknownFields leaves it to the back end to refuse what does not decode at all.
func unknownFields(kind *kinds.Kind, content map[string]any) (unknown []string) {
	var empty runtime.Object = &metav1.PartialObjectMetadata{}
	switch {
	case content == nil:
		return nil
	case kind.HasGoType():
		empty, _ = scheme.Scheme.New(kind.GroupVersionKind)
	case kind.GroupKind() == kube.CRDs:
		empty = &apiextensionsv1.CustomResourceDefinition{}
	default:
		unknown, _ = customschema.Of(kind.Schema).Conform(objects.CopyJSON(content).(map[string]any))
		content = map[string]any{"metadata": content["metadata"]}
	}
	typed, _ := manifest.UnknownFields(&unstructured.Unstructured{Object: content}, empty)
	return append(typed, unknown...)
}
