// Package patches applies JSON, merge and strategic merge patches, and refuses
// bad ones as the API server does.
package patches

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// Check refuses a type of patch that [Apply] does not take for a kind.
func Check(kind *kinds.Kind, patchType types.PatchType) error {
	if patchType == types.JSONPatchType || patchType == types.MergePatchType || patchType == types.StrategicMergePatchType && !kind.Custom() {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusUnsupportedMediaType, Reason: metav1.StatusReasonUnsupportedMediaType,
		Message: fmt.Sprintf("the body of the request was in an unknown format: a %s takes no patch of type %q", kind.Kind, patchType),
	}}
}

// Apply returns the content of an object with a patch applied. The two may share parts.
func Apply(kind *kinds.Kind, object kube.Object, patchType types.PatchType, text []byte) (map[string]any, error) {
	content, err := objects.Fields(object)
	if err != nil {
		return nil, err
	}
	if patchType == types.JSONPatchType {
		return applyOperations(content, text)
	}
	var patch map[string]any
	if err := json.Unmarshal(text, &patch); err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	if patchType == types.MergePatchType {
		return merge(content, patch), nil
	}
	if objects.Content(object) != nil {
		content = objects.CopyJSON(content).(map[string]any) // the library writes to it
	}
	if !kind.HasGoType() {
		return mergeUntyped(content, patch)
	}
	prototype, err := scheme.Scheme.New(kind.GroupVersionKind)
	if runtime.IsNotRegisteredError(err) && kind.Current != nil {
		prototype, err = scheme.Scheme.New(kind.Current.GroupVersionKind)
	}
	if err != nil {
		return nil, err
	}
	if content, err = strategicpatch.StrategicMergeMapPatch(content, patch, prototype); err != nil {
		return nil, strategicRefusal(err)
	}
	return content, nil
}

// mergeUntyped is for built-in kinds with no Go type here, whose only keyed
// lists are in their metadata.
func mergeUntyped(content, patch map[string]any) (map[string]any, error) {
	merged := merge(content, patch)
	if changes := objects.Map(patch, "metadata"); changes != nil {
		metadata, err := strategicpatch.StrategicMergeMapPatch(objects.Map(content, "metadata"), changes, metav1.ObjectMeta{})
		if err != nil {
			return nil, strategicRefusal(err)
		}
		merged["metadata"] = map[string]any(metadata)
	}
	return merged, nil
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
	return backend.Unexplained(err)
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
