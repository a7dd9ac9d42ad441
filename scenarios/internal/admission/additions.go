// Package admission works out what a real cluster's admission added to a pod that
// bears on where it fits, so that the same can be added to its replacements. A
// namespace's node selector, a RuntimeClass and an injected sidecar all show so.
package admission

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// Additions is what a pod has and its template lacks.
type Additions struct {
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	Affinity     corev1.Affinity
	Spread       []corev1.TopologySpreadConstraint
	// Overhead comes with its RuntimeClass.
	Overhead     corev1.ResourceList
	RuntimeClass *string
	// The containers have only their resources, and what they need to be valid.
	Containers, InitContainers []corev1.Container
}

// usualTolerations are given to nearly every pod, and decide no placement in an update.
var usualTolerations = []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeMemoryPressure}

// Between compares a pod with the template that it was made from.
func Between(template, pod *corev1.PodSpec) (added Additions) {
	added.NodeSelector = lacking(template.NodeSelector, pod.NodeSelector)
	for _, toleration := range pod.Tolerations {
		if !slices.Contains(usualTolerations, toleration.Key) && !tolerates(template, toleration) {
			added.Tolerations = append(added.Tolerations, toleration)
		}
	}
	had, has := ptr.Deref(template.Affinity, corev1.Affinity{}), ptr.Deref(pod.Affinity, corev1.Affinity{})
	if had.NodeAffinity == nil {
		added.Affinity.NodeAffinity = has.NodeAffinity
	}
	if had.PodAffinity == nil {
		added.Affinity.PodAffinity = has.PodAffinity
	}
	if had.PodAntiAffinity == nil {
		added.Affinity.PodAntiAffinity = has.PodAntiAffinity
	}
	if len(template.TopologySpreadConstraints) == 0 {
		added.Spread = pod.TopologySpreadConstraints
	}
	added.Overhead = lacking(template.Overhead, pod.Overhead)
	if template.RuntimeClassName == nil && len(added.Overhead) > 0 {
		added.RuntimeClass = pod.RuntimeClassName
	}
	added.Containers = addedResources(template.Containers, pod.Containers)
	added.InitContainers = addedResources(template.InitContainers, pod.InitContainers)
	return added
}

// lacking returns the entries of more whose keys base does not have.
func lacking[M ~map[K]V, K comparable, V any](base, more M) (missing M) {
	for key, value := range more { // any order
		if _, found := base[key]; !found {
			if missing == nil {
				missing = M{}
			}
			missing[key] = value
		}
	}
	return missing
}

func tolerates(spec *corev1.PodSpec, toleration corev1.Toleration) bool {
	return slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool {
		return own.Key == toleration.Key && own.Value == toleration.Value && own.Effect == toleration.Effect
	})
}

func indexOf(containers []corev1.Container, name string) int {
	return slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

func addedResources(template, pod []corev1.Container) (added []corev1.Container) {
	for i := range pod {
		var had corev1.ResourceRequirements
		if at := indexOf(template, pod[i].Name); at >= 0 {
			had = template[at].Resources
		}
		requests := unasked(had, pod[i].Resources.Requests)
		if len(requests) == 0 {
			continue
		}
		// An extended resource is invalid without its limit.
		limits := maps.Clone(pod[i].Resources.Limits)
		maps.DeleteFunc(limits, func(name corev1.ResourceName, _ resource.Quantity) bool { _, asked := requests[name]; return !asked })
		added = append(added, corev1.Container{
			Name: pod[i].Name, Image: pod[i].Image, RestartPolicy: pod[i].RestartPolicy,
			Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits},
		})
	}
	return added
}

// unasked leaves out what a container asks for. A limit with no request stands for one.
func unasked(container corev1.ResourceRequirements, resources corev1.ResourceList) corev1.ResourceList {
	return lacking(container.Limits, lacking(container.Requests, resources))
}

// Parts names what was added. It is empty if nothing was.
func (a *Additions) Parts() (parts []string) {
	name := func(added bool, part string) {
		if added {
			parts = append(parts, part)
		}
	}
	name(len(a.NodeSelector) > 0, "node selector")
	name(len(a.Tolerations) > 0, "tolerations")
	name(a.Affinity != corev1.Affinity{}, "affinity")
	name(len(a.Spread) > 0, "topology spread")
	name(len(a.Overhead)+len(a.Containers)+len(a.InitContainers) > 0, "resource requests")
	return parts
}

// Equal reports whether two pods were given the same.
func (a *Additions) Equal(other *Additions) bool {
	return a.Parts() == nil && other.Parts() == nil || equality.Semantic.DeepEqual(a, other)
}

// To returns a copy of a pod with the additions, except where it has its own.
func (a *Additions) To(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	spec := &pod.Spec
	spec.NodeSelector, spec.Overhead = joined(spec.NodeSelector, a.NodeSelector), joined(spec.Overhead, a.Overhead)
	spec.RuntimeClassName = cmp.Or(spec.RuntimeClassName, a.RuntimeClass)
	for _, toleration := range a.Tolerations {
		if !tolerates(spec, toleration) {
			spec.Tolerations = append(spec.Tolerations, toleration)
		}
	}
	if own := ptr.Deref(spec.Affinity, corev1.Affinity{}); a.Affinity != (corev1.Affinity{}) {
		spec.Affinity = &corev1.Affinity{
			NodeAffinity:    cmp.Or(own.NodeAffinity, a.Affinity.NodeAffinity),
			PodAffinity:     cmp.Or(own.PodAffinity, a.Affinity.PodAffinity),
			PodAntiAffinity: cmp.Or(own.PodAntiAffinity, a.Affinity.PodAntiAffinity),
		}
	}
	if len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = a.Spread
	}
	spec.Containers, spec.InitContainers = withResources(spec.Containers, a.Containers), withResources(spec.InitContainers, a.InitContainers)
	return pod
}

// joined adds to own, which it may change, the entries that it lacks.
func joined[M ~map[K]V, K comparable, V any](own, more M) M {
	missing := lacking(own, more)
	if own == nil {
		return missing
	}
	maps.Copy(own, missing)
	return own
}

func withResources(containers, added []corev1.Container) []corev1.Container {
	for _, container := range added {
		at := indexOf(containers, container.Name)
		if at < 0 {
			containers = append(containers, container)
			continue
		}
		own := &containers[at].Resources
		requests, limits := unasked(*own, container.Resources.Requests), unasked(*own, container.Resources.Limits)
		own.Requests, own.Limits = joined(own.Requests, requests), joined(own.Limits, limits)
	}
	return containers
}
