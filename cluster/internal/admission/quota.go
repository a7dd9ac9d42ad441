package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/quota"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// ChargeQuotas returns the changes that enter a request's usage in its
// namespace's quotas, or the refusal of one that it would exceed. Like the real
// plugin it reads only their status, which the quota controller keeps.
func (r Review) ChargeQuotas() (changes []kube.Change, _ error) {
	if r.Namespace == "" || !r.mayUseMore() {
		return nil, nil
	}
	for _, stored := range r.View.List(quota.Kind, r.Namespace) {
		current := typed[corev1.ResourceQuota](stored)
		requested, err := r.requestedOf(current)
		if err != nil {
			return nil, err
		}
		if len(requested) == 0 {
			continue
		}
		status := current.Status
		current.Status.Used = quotas.Add(status.Used, requested)
		if fits, exceeded := quotas.LessThanOrEqual(quotas.Mask(current.Status.Used, quotas.ResourceNames(requested)), status.Hard); !fits {
			return nil, r.forbid("exceeded quota: %s, requested: %s, used: %s, limited: %s",
				current.Name, amounts(requested, exceeded), amounts(status.Used, exceeded), amounts(status.Hard, exceeded))
		}
		charged := objects.Shallow(stored)
		if objects.Content(charged)["status"], err = convert.Content(&current.Status); err != nil {
			return nil, err
		}
		changes = append(changes, kube.Change{Kind: quota.Kind, Old: stored, New: charged})
	}
	return changes, nil
}

// mayUseMore picks out new objects, and the updates that can change what one uses.
func (r Review) mayUseMore() bool {
	switch next := r.Next.(type) {
	case *corev1.Service, *corev1.PersistentVolumeClaim:
		return true
	case *corev1.Pod:
		old, _ := r.old().(*corev1.Pod)
		return old == nil || (old.Spec.ActiveDeadlineSeconds == nil) != (next.Spec.ActiveDeadlineSeconds == nil)
	}
	return r.old() == nil && quota.Counted(r.Served.GroupResource())
}

// requestedOf is what the request adds to the use of one quota.
func (r Review) requestedOf(q *corev1.ResourceQuota) (corev1.ResourceList, error) {
	resource := r.Served.GroupResource()
	limited := slices.DeleteFunc(slices.Sorted(maps.Keys(q.Status.Hard)), func(name corev1.ResourceName) bool { return !quota.Tracks(resource, name) })
	if len(limited) == 0 || !quota.InScope(&q.Spec, r.Next) {
		return nil, nil
	}
	if pod, isPod := r.Next.(*corev1.Pod); isPod {
		if missing := unspecified(pod, limited); len(missing) > 0 {
			return nil, r.forbid("failed quota: %s: must specify %s", q.Name, strings.Join(missing, "; "))
		}
	}
	if slices.ContainsFunc(limited, func(name corev1.ResourceName) bool { _, known := q.Status.Used[name]; return !known }) {
		return nil, r.forbid("status unknown for quota: %s, resources: %s", q.Name, joined(limited, func(name corev1.ResourceName) string { return string(name) }))
	}
	usage := quota.Usage(resource, r.Next, r.Now.Time)
	if old := r.old(); old != nil && quota.InScope(&q.Spec, old) {
		usage = quotas.SubtractWithNonNegativeResult(usage, quota.Usage(resource, old, r.Now.Time))
	}
	return quotas.RemoveZeros(quotas.Mask(usage, limited)), nil
}

// unspecified lists the containers that say nothing of the CPU or memory that a quota limits.
func unspecified(pod *corev1.Pod, limited []corev1.ResourceName) (missing []string) {
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, name := range limited {
		side, plain, _ := strings.Cut(string(name), ".")
		wanted := corev1.ResourceName(cmp.Or(plain, side))
		if wanted != corev1.ResourceCPU && wanted != corev1.ResourceMemory {
			continue
		}
		var silent []string
		for container := range objects.Containers(&pod.Spec) {
			given := container.Resources.Requests
			if side == "limits" {
				given = container.Resources.Limits
			}
			if _, set := given[wanted]; !set {
				silent = append(silent, container.Name)
			}
		}
		if slices.Sort(silent); len(silent) > 0 {
			missing = append(missing, fmt.Sprintf("%s for: %s", name, strings.Join(silent, ",")))
		}
	}
	return missing
}

func amounts(list corev1.ResourceList, names []corev1.ResourceName) string {
	return joined(names, func(name corev1.ResourceName) string { return fmt.Sprintf("%s=%s", name, new(list[name])) })
}

func joined(names []corev1.ResourceName, describe func(corev1.ResourceName) string) string {
	var parts []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		parts = append(parts, describe(name))
	}
	return strings.Join(parts, ",")
}
