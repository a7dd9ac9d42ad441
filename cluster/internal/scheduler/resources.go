package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/upsim/upsim/cluster/internal/nodekit"
)

// resources has CPU in thousandths, and the rest in units.
type resources struct {
	cpu, memory, pods int64
	// The scored amounts count a container without requests as a small one.
	scoredCPU, scoredMemory int64
	other                   []amount
}

type amount struct {
	name  corev1.ResourceName
	value int64
}

var smallContainer = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("200Mi")}

func resourcesOf(list corev1.ResourceList) resources {
	var r resources
	for name, quantity := range list { // any order
		switch name {
		case corev1.ResourceCPU:
			r.cpu = quantity.MilliValue()
		case corev1.ResourceMemory:
			r.memory = quantity.Value()
		case corev1.ResourcePods:
			r.pods = quantity.Value()
		default:
			if !quantity.IsZero() {
				r.other = append(r.other, amount{name, quantity.Value()})
			}
		}
	}
	return r
}

func requestsOf(object *corev1.Pod) resources {
	// The library makes a dozen maps, even where there is nothing to add up.
	if spec := &object.Spec; len(spec.InitContainers) == 0 && spec.Overhead == nil && spec.Resources == nil {
		total := resources{pods: 1}
		for i := range spec.Containers {
			requests := spec.Containers[i].Resources.Requests
			r := resourcesOf(requests)
			r.pods, r.scoredCPU, r.scoredMemory = 0, r.cpu, r.memory
			if _, set := requests[corev1.ResourceCPU]; !set {
				r.scoredCPU = smallContainer.Cpu().MilliValue()
			}
			if _, set := requests[corev1.ResourceMemory]; !set {
				r.scoredMemory = smallContainer.Memory().Value()
			}
			total.add(&r, 1)
		}
		return total
	}
	r := resourcesOf(resourcehelpers.PodRequests(object, resourcehelpers.PodResourcesOptions{}))
	scored := resourcesOf(resourcehelpers.PodRequests(object, resourcehelpers.PodResourcesOptions{NonMissingContainerRequests: smallContainer}))
	r.pods, r.scoredCPU, r.scoredMemory = 1, scored.cpu, scored.memory
	return r
}

func sameQuantities(a, b corev1.ResourceList) bool {
	return maps.EqualFunc(a, b, func(a, b resource.Quantity) bool { return a.Cmp(b) == 0 })
}

func (r *resources) of(name corev1.ResourceName) int64 {
	for _, other := range r.other {
		if other.name == name {
			return other.value
		}
	}
	return 0
}

func (r *resources) add(more *resources, sign int64) {
	r.cpu += sign * more.cpu
	r.memory += sign * more.memory
	r.pods += sign * more.pods
	r.scoredCPU += sign * more.scoredCPU
	r.scoredMemory += sign * more.scoredMemory
	for _, extra := range more.other {
		at := slices.IndexFunc(r.other, func(other amount) bool { return other.name == extra.name })
		if at < 0 {
			at, r.other = len(r.other), append(r.other, amount{name: extra.name})
		}
		r.other[at].value += sign * extra.value
	}
}

// lacks says what a node is short of.
func (n *node) lacks(want *resources) (short reason) {
	check := func(want, room, used int64, why reason) {
		if want > 0 && want > room-used {
			short |= why
			if want > room {
				short |= tooSmall
			}
		}
	}
	if n.used.pods >= n.room.pods {
		short = tooManyPods
	}
	check(want.cpu, n.room.cpu, n.used.cpu, insufficientCPU)
	check(want.memory, n.room.memory, n.used.memory, insufficientMemory)
	for _, other := range want.other {
		check(other.value, n.room.of(other.name), n.used.of(other.name), insufficientOther)
	}
	return short
}

func (n *node) portTaken(ports []corev1.ContainerPort) bool {
	return slices.ContainsFunc(n.withPorts, func(other *pod) bool { return nodekit.PortsClash(ports, other.ports) })
}
