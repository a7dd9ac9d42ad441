package clients

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

// scale serves that subresource. An update of it is a patch of spec.replicas.
func (g *Gateway) scale(kind *kinds.Kind, c call) (kube.Object, error) {
	if scaleOf(kind.New()) == nil || c.verb != get && c.verb != kube.Update {
		return nil, notModelled(kind, c)
	}
	whole := call{verb: get, resource: c.resource, namespace: c.namespace, name: c.name}
	if c.verb == kube.Update {
		wanted, err := as[autoscalingv1.Scale](c.body)
		if err != nil {
			return nil, err
		}
		whole.verb, whole.name, whole.patchType = kube.Patch, wanted.Name, types.MergePatchType
		if whole.patch, err = json.Marshal(map[string]any{
			"metadata": metav1.ObjectMeta{ResourceVersion: wanted.ResourceVersion}, "spec": map[string]int32{"replicas": wanted.Spec.Replicas},
		}); err != nil {
			return nil, err
		}
	}
	object, err := g.do(whole)
	if err != nil {
		return nil, err
	}
	return scaleOf(object), nil
}

func scaleOf(object kube.Object) *autoscalingv1.Scale {
	scale := &autoscalingv1.Scale{
		TypeMeta: metav1.TypeMeta{APIVersion: autoscalingv1.SchemeGroupVersion.String(), Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			ResourceVersion: object.GetResourceVersion(), CreationTimestamp: object.GetCreationTimestamp(),
		},
		Status: autoscalingv1.ScaleStatus{Selector: metav1.FormatLabelSelector(kube.SelectorOf(object))},
	}
	switch object := object.(type) {
	case *appsv1.Deployment:
		scale.Spec.Replicas, scale.Status.Replicas = ptr.Deref(object.Spec.Replicas, 0), object.Status.Replicas
	case *appsv1.ReplicaSet:
		scale.Spec.Replicas, scale.Status.Replicas = ptr.Deref(object.Spec.Replicas, 0), object.Status.Replicas
	case *appsv1.StatefulSet:
		scale.Spec.Replicas, scale.Status.Replicas = ptr.Deref(object.Spec.Replicas, 0), object.Status.Replicas
	default:
		return nil
	}
	return scale
}
