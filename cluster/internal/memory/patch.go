package memory

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

func (d *decider) patch(r *backend.Request) ([]kube.Change, error) {
	known := r.PatchType == types.JSONPatchType || r.PatchType == types.MergePatchType ||
		r.PatchType == types.StrategicMergePatchType && !r.Served.Custom()
	if !known {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusUnsupportedMediaType, Reason: metav1.StatusReasonUnsupportedMediaType,
			Message: fmt.Sprintf("the body of the request was in an unknown format: a %s takes no patch of type %q", r.Kind.Kind, r.PatchType),
		}}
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
	content, err := patched(r)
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

// patched returns the content of the stored object with the patch applied.
func patched(r *backend.Request) (content map[string]any, err error) {
	if content = objects.Content(r.Before); content == nil {
		if content, err = convert.Content(r.Before); err != nil {
			return nil, err
		}
	}
	if r.PatchType == types.JSONPatchType {
		return applyOperations(content, r.Patch)
	}
	var patch map[string]any
	if err := json.Unmarshal(r.Patch, &patch); err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	// CRDs and APIServices have no Go type here, and no keyed lists in their spec.
	if r.PatchType == types.MergePatchType || !hasGoType(r.Served) {
		return merge(content, patch), nil
	}
	prototype, err := scheme.Scheme.New(r.Served.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	if !r.Served.Typed() {
		content = objects.CopyJSON(content).(map[string]any) // the library writes to it
	}
	if content, err = strategicpatch.StrategicMergeMapPatch(content, patch, prototype); err != nil {
		return nil, strategicRefusal(err)
	}
	return content, nil
}

// strategicRefusal has a status only for the errors that the server knows by name.
func strategicRefusal(err error) error {
	among := func(known ...error) bool { return slices.Contains(known, err) }
	switch {
	case among(mergepatch.ErrBadJSONDoc, mergepatch.ErrBadPatchFormatForPrimitiveList, mergepatch.ErrBadPatchFormatForRetainKeys,
		mergepatch.ErrBadPatchFormatForSetElementOrderList, mergepatch.ErrUnsupportedStrategicMergePatchFormat):
		return apierrors.NewBadRequest(err.Error())
	case among(mergepatch.ErrNoListOfLists, mergepatch.ErrPatchContentNotMatchRetainKeys):
		return unprocessable(err)
	}
	return bareError(err.Error())
}

func unprocessable(err error) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
		Message: "the server rejected our request due to an error in our request: " + err.Error(),
	}}
}

func applyOperations(content map[string]any, patch []byte) (map[string]any, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	document, err := json.Marshal(content)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	var result map[string]any
	if document, err = operations.Apply(document); err == nil {
		err = json.Unmarshal(document, &result)
	}
	if err != nil {
		return nil, unprocessable(err)
	}
	return result, nil
}

// merge is RFC 7386 on maps. Unlike a trip through JSON, it keeps sharing what
// the patch leaves alone, such as a CRD's schema.
func merge(original, patch map[string]any) map[string]any {
	merged := make(map[string]any, len(original))
	maps.Copy(merged, original)
	for key, value := range patch { // any order
		if value == nil {
			delete(merged, key)
		} else {
			merged[key] = mergeValue(objects.Map(original, key), value)
		}
	}
	return merged
}

func mergeValue(original map[string]any, patch any) any {
	switch patch := patch.(type) {
	case map[string]any:
		return merge(original, patch)
	case []any: // the server, unlike the RFC, also drops the null fields of a list's items
		for i, item := range patch {
			patch[i] = mergeValue(nil, item)
		}
	}
	return patch
}
