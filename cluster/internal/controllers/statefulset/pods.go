package statefulset

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/controllers/history"
	"github.com/upsim/upsim/cluster/kube"
)

// step fills the ordinals, then empties the others, then updates. Under
// OrderedReady the first pod that needs anything ends it.
func (p *pass) step() error {
	if err := p.applyRetention(); err != nil {
		return err
	}
	ordered := p.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	for i, pod := range p.replicas {
		if err := p.tend(i, pod); err != nil || ordered && !p.available(pod) {
			return err
		}
	}
	for i, pod := range p.condemned {
		if pod.DeletionTimestamp == nil {
			// Of several that are down, the lowest is awaited as it would be on the way up.
			if ordered && !p.available(pod) && slices.ContainsFunc(p.condemned[i+1:], func(lower *corev1.Pod) bool { return !p.available(lower) }) {
				return nil
			}
			if err := p.remove(pod, p.set.Name+" is scaled down"); err != nil {
				return err
			}
		}
		if ordered {
			return nil
		}
	}
	if p.acted || p.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return nil
	}
	return p.roll(ordered)
}

func (p *pass) available(pod *corev1.Pod) bool {
	if pod == nil || kube.PodFinished(pod) {
		return false
	}
	available, _ := p.env.Available(pod, p.set.Spec.MinReadySeconds)
	return available
}

// tend gives the i-th replica what it lacks to come up.
func (p *pass) tend(i int, pod *corev1.Pod) error {
	switch {
	case pod == nil:
		pod = p.newPod(i)
		if err := p.createClaims(pod); err != nil {
			return err
		}
		p.acted = true
		return p.env.CreatePod(p.set, pod, "at revision "+revisionOf(pod))
	case pod.DeletionTimestamp != nil:
	case kube.PodFinished(pod):
		return p.remove(pod, "has finished, and its name is needed")
	case pod.Status.Phase == corev1.PodPending:
		return p.createClaims(pod)
	}
	return nil
}

// roll deletes the highest outdated pod, unless one above it is unavailable.
func (p *pass) roll(ordered bool) error {
	for i := len(p.replicas) - 1; i >= p.partition(); i-- {
		pod := p.replicas[i]
		if pod.DeletionTimestamp == nil && revisionOf(pod) != p.update.Name {
			reliedOn := p.replicas[i+1:]
			if ordered {
				reliedOn = p.replicas
			}
			if confirmed, seen := p.env.StillServing(reliedOn); confirmed < seen {
				return nil // The view is about to show which one went down.
			}
			return p.remove(pod, "is at revision "+revisionOf(pod)+", not "+p.update.Name)
		}
		if !p.available(pod) {
			break
		}
	}
	return nil
}

func (p *pass) partition() int {
	if limits := p.set.Spec.UpdateStrategy.RollingUpdate; limits != nil {
		return max(0, int(ptr.Deref(limits.Partition, 0)))
	}
	return 0
}

func (p *pass) remove(pod *corev1.Pod, note string) error {
	p.acted = true
	return p.env.Remove(pod, note)
}

// versionFor says which revision the i-th replica is created at.
func (p *pass) versionFor(i int) (revision string, template *corev1.PodTemplateSpec) {
	boundary := p.partition()
	if strategy := p.set.Spec.UpdateStrategy; strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
		boundary = int(p.status.CurrentReplicas)
	}
	if i < boundary && p.current.Name != p.update.Name {
		if template := history.Template(p.current); template != nil {
			return p.current.Name, template
		}
	}
	return p.update.Name, &p.set.Spec.Template
}

func (p *pass) newPod(i int) *corev1.Pod {
	revision, template := p.versionFor(i)
	index := strconv.Itoa(p.start + i)
	pod := control.NewPod(p.set, template)
	pod.Name = p.set.Name + "-" + index
	pod.Labels = control.With(pod.Labels,
		appsv1.StatefulSetRevisionLabel, revision, appsv1.StatefulSetPodNameLabel, pod.Name, appsv1.PodIndexLabel, index)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, p.set.Spec.ServiceName
	pod.Spec.Volumes = p.volumes(pod)
	return pod
}
