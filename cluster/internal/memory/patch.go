package memory

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/patches"
	"github.com/upsim/upsim/cluster/kube"
)

func (d *decider) patch(r *backend.Request) ([]kube.Change, error) {
	if err := patches.Check(r.Served, r.PatchType); err != nil {
		return nil, err
	}
	if r.Before == nil {
		return nil, notFound(r)
	}
	body, err := patchedBody(r)
	if err != nil {
		return nil, err
	}
	return d.update(r, body)
}

func patchedBody(r *backend.Request) (kube.Object, error) {
	content, err := patches.Apply(r.Served, r.Before, r.PatchType, r.Patch)
	if err != nil {
		return nil, err
	}
	body, err := r.Served.Convert(&unstructured.Unstructured{Object: content})
	if err != nil {
		return nil, invalid(r, field.ErrorList{field.Invalid(field.NewPath("patch"), string(r.Patch), err.Error())})
	}
	if kube.KindOf(body) != r.Kind || body.GetName() != r.Name || body.GetNamespace() != r.Namespace {
		return nil, apierrors.NewBadRequest("a patch may not change the kind, namespace or name of an object")
	}
	return body, nil
}
