package input

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// shareContent shares equal parts of two releases, to save memory. The first must
// not be in use yet. Comparisons skip what has one
// address, so no run goes through the megabytes of schemas that did not change.
func shareContent(release, earlier *payload.Release) {
	contents := make(map[sim.Key]map[string]any, len(earlier.Manifests))
	for _, m := range earlier.Manifests {
		contents[m.Key] = m.Object.Object
	}
	for _, m := range release.Manifests {
		m.Object.Object = sharing(m.Object.Object, contents[m.Key]).(map[string]any)
	}
}

// sharing returns a value that equals the first, made of earlier's parts where it can be.
func sharing(value, earlier any) any {
	if fieldpath.Equal(value, earlier) {
		return earlier
	}
	switch value := value.(type) {
	case map[string]any:
		if others, _ := earlier.(map[string]any); len(others) > 0 {
			shared := make(map[string]any, len(value))
			for key, part := range value { // any order
				shared[key] = sharing(part, others[key])
			}
			return shared
		}
	case []any:
		if others, _ := earlier.([]any); len(others) > 0 {
			shared := make([]any, len(value))
			for i, part := range value {
				shared[i] = sharing(part, others[min(i, len(others)-1)])
			}
			return shared
		}
	}
	return value
}

// shareAmongPods shares equal parts of neighbouring pods, to save memory: a dump
// is held for as long as its runs last. The dump must not be in use yet.
func shareAmongPods(objects []kube.Object) {
	previous := &corev1.Pod{}
	for _, object := range objects {
		pod, isPod := object.(*corev1.Pod)
		if !isPod {
			continue
		}
		if share(&pod.OwnerReferences, previous.OwnerReferences) {
			spec, other := &pod.Spec, &previous.Spec
			share(&pod.Labels, previous.Labels)
			share(&spec.Containers, other.Containers)
			share(&spec.InitContainers, other.InitContainers)
			share(&spec.Tolerations, other.Tolerations)
			share(&spec.Affinity, other.Affinity)
			share(&spec.TopologySpreadConstraints, other.TopologySpreadConstraints)
		}
		previous = pod
	}
}

func share[T any](part *T, other T) (equal bool) {
	if equal = reflect.DeepEqual(*part, other); equal {
		*part = other
	}
	return equal
}
