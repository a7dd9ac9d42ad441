package clients

import (
	"cmp"
	"encoding/json"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/patches"
	"github.com/upsim/upsim/cluster/kube"
)

// scale serves that subresource. A write to it is a patch of the object's replicas.
func (g *Gateway) scale(kind *kinds.Kind, c Call) (kube.Object, error) {
	if kind = kind.Storage(); !kind.Is(kinds.Scale) {
		return nil, apierrors.NewNotFound(kind.GroupResource(), c.Name)
	}
	if named, ok := c.Body.(kube.Object); ok {
		c.Name = cmp.Or(c.Name, named.GetName())
	}
	view := g.Session.View()
	if c.Verb == Get {
		view = g.View
	}
	object, err := g.Session.Get(view, kind, c.Namespace, c.Name)
	if err != nil {
		return nil, err
	}
	scale, err := scaleOf(kind, object)
	if err != nil || c.Verb == Get {
		return scale, err
	}
	if scale, err = wantedScale(kind, scale, c); err != nil {
		return nil, err
	}
	patch := map[string]any{"metadata": metav1.ObjectMeta{ResourceVersion: scale.ResourceVersion}}
	if err := unstructured.SetNestedField(patch, int64(scale.Spec.Replicas), scalePath(kind, "specReplicasPath", ".spec.replicas")...); err != nil {
		return nil, err
	}
	request, err := requestOf(kind, Call{Verb: kube.Patch, Namespace: c.Namespace, Name: c.Name, PatchType: types.MergePatchType, Options: c.Options})
	if request.Subresource = c.Subresource; err == nil {
		request.Patch, err = json.Marshal(patch)
	}
	if err == nil {
		object, err = g.Session.Write(request)
	}
	if err != nil {
		return nil, err
	}
	return scaleOf(kind, object)
}

func wantedScale(kind *kinds.Kind, current *autoscalingv1.Scale, c Call) (*autoscalingv1.Scale, error) {
	switch c.Verb {
	case kube.Update:
		return as[autoscalingv1.Scale](c.Body)
	case kube.Patch:
		// A Scale has no lists, so only a JSON patch differs from a merge.
		if c.PatchType != types.JSONPatchType {
			c.PatchType = types.MergePatchType
		}
		content, err := patches.Apply(kind, current, c.PatchType, c.Patch)
		if err != nil {
			return nil, err
		}
		return as[autoscalingv1.Scale](&unstructured.Unstructured{Object: content})
	}
	return nil, apierrors.NewMethodNotSupported(kind.GroupResource(), string(c.Verb))
}

// scalePath is where a kind keeps a part of its scale: as its CRD says, or where the built-in kinds do.
func scalePath(kind *kinds.Kind, part, builtIn string) []string {
	return strings.Split(cmp.Or(objects.String(kind.Entry, "subresources", "scale", part), builtIn), ".")[1:]
}

func scaleOf(kind *kinds.Kind, object kube.Object) (*autoscalingv1.Scale, error) {
	content, err := objects.Fields(object)
	if err != nil {
		return nil, err
	}
	wanted, _ := objects.At(content, scalePath(kind, "specReplicasPath", ".spec.replicas")...).(int64)
	present, _ := objects.At(content, scalePath(kind, "statusReplicasPath", ".status.replicas")...).(int64)
	selector := objects.String(content, scalePath(kind, "labelSelectorPath", ".status.selector")...)
	if own := kube.SelectorOf(object); own != nil {
		selector = metav1.FormatLabelSelector(own)
	} else if plain, _, _ := unstructured.NestedStringMap(content, "spec", "selector"); !kind.Custom() {
		selector = labels.Set(plain).String()
	}
	return &autoscalingv1.Scale{
		TypeMeta: metav1.TypeMeta{APIVersion: autoscalingv1.SchemeGroupVersion.String(), Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			ResourceVersion: object.GetResourceVersion(), CreationTimestamp: object.GetCreationTimestamp(),
		},
		Spec: autoscalingv1.ScaleSpec{Replicas: int32(wanted)}, Status: autoscalingv1.ScaleStatus{Replicas: int32(present), Selector: selector},
	}, nil
}
