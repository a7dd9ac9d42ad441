package objects

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// AffinityTerms returns every term about other pods, not copies of them.
func AffinityTerms(affinity *corev1.Affinity) (terms []*corev1.PodAffinityTerm) {
	if affinity == nil {
		return nil
	}
	for _, side := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if side == nil {
			continue
		}
		for i := range side.RequiredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &side.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range side.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &side.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
	return terms
}

// QualityOfService is the class that a pod's resources give it.
func QualityOfService(spec *corev1.PodSpec) corev1.PodQOSClass {
	some, guaranteed := false, true
	inspect := func(resources *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := resources.Requests[name], resources.Limits[name]
			some = some || positive(request) || positive(limit)
			guaranteed = guaranteed && positive(limit) && request.Cmp(limit) == 0
		}
	}
	if spec.Resources != nil {
		inspect(spec.Resources)
	} else {
		for container := range Containers(spec) {
			inspect(&container.Resources)
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func positive(quantity resource.Quantity) bool { return quantity.Sign() > 0 }

// Containers yields the init containers and the containers, not copies of them.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}
