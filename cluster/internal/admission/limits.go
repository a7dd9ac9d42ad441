package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/upsim/upsim/cluster/internal/objects"
)

var limitRangeKind = schema.GroupKind{Kind: "LimitRange"}

// DefaultLimits gives a new pod's containers the requests and limits that its namespace's ranges have for them.
func (r Review) DefaultLimits(pod *corev1.Pod) {
	for _, stored := range r.View.List(limitRangeKind, r.Namespace) {
		defaults := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
		for _, item := range typed[corev1.LimitRange](stored).Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				maps.Copy(defaults.Requests, item.DefaultRequest)
				maps.Copy(defaults.Limits, item.Default)
			}
		}
		var notes []string
		give := func(containers []corev1.Container, role string) []corev1.Container {
			containers = slices.Clone(containers)
			for i := range containers {
				own := &containers[i].Resources
				if given := complete(&own.Requests, defaults.Requests); given != "" {
					notes = append(notes, fmt.Sprintf("%s request for %s %s", given, role, containers[i].Name))
				}
				if given := complete(&own.Limits, defaults.Limits); given != "" {
					notes = append(notes, fmt.Sprintf("%s limit for %s %s", given, role, containers[i].Name))
				}
			}
			return containers
		}
		pod.Spec.Containers = give(pod.Spec.Containers, "container")
		pod.Spec.InitContainers = give(pod.Spec.InitContainers, "init container")
		if len(notes) > 0 {
			annotations := map[string]string{}
			maps.Copy(annotations, pod.Annotations)
			annotations["kubernetes.io/limit-ranger"] = "LimitRanger plugin set: " + strings.Join(notes, "; ")
			pod.Annotations = annotations
		}
	}
}

// complete replaces a list with one that has the defaults that it lacked, and names those.
func complete(list *corev1.ResourceList, defaults corev1.ResourceList) string {
	var given []string
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if _, set := (*list)[name]; !set {
			given = append(given, string(name))
		}
	}
	if len(given) > 0 {
		completed := maps.Clone(defaults)
		maps.Copy(completed, *list)
		*list = completed
	}
	return strings.Join(given, ", ")
}

// CheckLimits refuses a new pod, or a claim, that is outside a range of its namespace.
func (r Review) CheckLimits() error {
	pod, _ := r.Next.(*corev1.Pod)
	claim, _ := r.Next.(*corev1.PersistentVolumeClaim)
	if old := r.old(); claim == nil && (pod == nil || old != nil) || old != nil && old.GetDeletionTimestamp() != nil {
		return nil
	}
	for _, stored := range r.View.List(limitRangeKind, r.Namespace) {
		var problems []error
		for _, item := range typed[corev1.LimitRange](stored).Spec.Limits {
			switch {
			case item.Type == corev1.LimitTypeContainer && pod != nil:
				for container := range objects.Containers(&pod.Spec) {
					problems = append(problems, outside(&item, container.Resources.Requests, container.Resources.Limits)...)
				}
			case item.Type == corev1.LimitTypePod && pod != nil:
				options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
				problems = append(problems, outside(&item, resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options))...)
			case item.Type == corev1.LimitTypePersistentVolumeClaim && claim != nil:
				problems = append(problems, outside(&item, claim.Spec.Resources.Requests, nil)...)
			}
		}
		if len(problems) > 0 {
			return r.forbid("%w", utilerrors.NewAggregate(problems))
		}
	}
	return nil
}

// outside says how requests and limits break one item of a range.
func outside(item *corev1.LimitRangeItem, requests, limits corev1.ResourceList) (problems []error) {
	claim := item.Type == corev1.LimitTypePersistentVolumeClaim
	bound := func(word string, bounds corev1.ResourceList, beyond int, needed, other string) {
		amounts := map[string]corev1.ResourceList{"request": requests, "limit": limits}
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			edge := bounds[name]
			rule := fmt.Sprintf("%s %s usage per %s is %s", word, name, item.Type, &edge)
			if first, set := amounts[needed][name]; !set {
				problems = append(problems, fmt.Errorf("%s.  No %s is specified", rule, needed))
			} else if first.Cmp(edge) == beyond {
				problems = append(problems, fmt.Errorf("%s, but %s is %s", rule, needed, &first))
			} else if second, set := amounts[other][name]; set && second.Cmp(edge) == beyond {
				problems = append(problems, fmt.Errorf("%s, but %s is %s", rule, other, &second))
			}
		}
	}
	if bound("minimum", item.Min, -1, "request", "limit"); claim {
		bound("maximum", item.Max, 1, "request", "limit")
		return problems
	}
	bound("maximum", item.Max, 1, "limit", "request")
	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		if problem := beyondRatio(item.MaxLimitRequestRatio[name], requests[name], limits[name]); problem != "" {
			problems = append(problems, fmt.Errorf("%s max limit to request ratio per %s is %s, but %s", name, item.Type, new(item.MaxLimitRequestRatio[name]), problem))
		}
	}
	return problems
}

func beyondRatio(most, request, limit resource.Quantity) string {
	switch ratio := float64(limit.MilliValue()) / float64(request.MilliValue()); {
	case request.IsZero():
		return "no request is specified or request is 0"
	case limit.IsZero():
		return "no limit is specified or limit is 0"
	case ratio*1000 > float64(most.MilliValue()):
		return fmt.Sprintf("provided ratio is %f", ratio)
	}
	return ""
}
