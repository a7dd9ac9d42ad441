package lookalike

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/sim"
)

// Autoscalers is the kind of HorizontalPodAutoscalers.
var Autoscalers = schema.GroupKind{Group: autoscalingv1.GroupName, Kind: "HorizontalPodAutoscaler"}

// Bounds is what every version of a HorizontalPodAutoscaler has alike.
type Bounds struct {
	Target      sim.Key
	Least, Most int32
}

// BoundsOf reads a HorizontalPodAutoscaler. It reports false for none, and for one without a range.
func BoundsOf(object runtime.Object) (Bounds, bool) {
	loose, ok := object.(*unstructured.Unstructured)
	if !ok {
		return Bounds{}, false
	}
	autoscaler, _ := convert.From[autoscalingv1.HorizontalPodAutoscaler](loose)
	spec := &autoscaler.Spec
	kind := schema.FromAPIVersionAndKind(spec.ScaleTargetRef.APIVersion, spec.ScaleTargetRef.Kind)
	bounds := Bounds{
		Target: sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: loose.GetNamespace(), Name: spec.ScaleTargetRef.Name},
		Least:  ptr.Deref(spec.MinReplicas, 1), Most: spec.MaxReplicas,
	}
	return bounds, kind.Kind != "" && bounds.Most >= max(bounds.Least, 1)
}
