package replicaset

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// ledger counts the active pods of one generation of a set as they change, so
// that a sync need not look at thousands to replace one.
type ledger struct {
	set                     *appsv1.ReplicaSet
	active, labelled, ready int32
	// warming has the ready pods that may not have been so for minReadySeconds.
	warming map[types.UID]*corev1.Pod
}

func newLedger(set *appsv1.ReplicaSet, pods []*corev1.Pod) *ledger {
	l := &ledger{set: set}
	if set.Spec.MinReadySeconds > 0 {
		l.warming = map[types.UID]*corev1.Pod{}
	}
	for _, pod := range pods {
		l.count(pod, 1)
	}
	return l
}

func (l *ledger) count(pod *corev1.Pod, step int32) {
	if pod == nil || !control.PodActive(pod) {
		return
	}
	l.active += step
	if labels := l.set.Spec.Template.Labels; objects.SameLabels(labels, pod.Labels) || kube.Matches(&metav1.LabelSelector{MatchLabels: labels}, pod.Labels) {
		l.labelled += step
	}
	if !kube.PodReady(pod) {
		return
	}
	l.ready += step
	if step < 0 {
		delete(l.warming, pod.UID)
	} else if l.warming != nil {
		l.warming[pod.UID] = pod
	}
}

// available also returns how long it is until the next pod will be, or zero.
func (l *ledger) available(env *control.Env) (available int32, next time.Duration) {
	for uid, pod := range l.warming { // any order
		if warm, wait := env.Available(pod, l.set.Spec.MinReadySeconds); warm {
			delete(l.warming, uid)
		} else if next == 0 || wait < next {
			next = wait
		}
	}
	return l.ready - int32(len(l.warming)), next
}

// podChanged keeps a ledger up, or drops it if its set may have a pod to adopt or release.
func (c *controller) podChanged(old, pod *corev1.Pod) {
	if len(c.ledgers) == 0 || old != nil && pod != nil && old.UID == pod.UID && !control.PodChanged(old, pod) {
		return
	}
	moved := old != nil && pod != nil && (!control.SameOwners(old.OwnerReferences, pod.OwnerReferences) || !objects.SameLabels(old.Labels, pod.Labels))
	for i, version := range [...]*corev1.Pod{old, pod} {
		if version == nil {
			continue
		}
		owner := metav1.GetControllerOfNoCopy(version)
		if owner == nil {
			for _, set := range c.env.View.Selecting(c.kind, version.Namespace, version.Labels) {
				delete(c.ledgers, set.GetUID())
			}
			continue
		}
		switch l := c.ledgers[owner.UID]; {
		case l == nil || l.set.Namespace != version.Namespace:
		case moved || old == nil && !kube.Matches(l.set.Spec.Selector, version.Labels):
			delete(c.ledgers, owner.UID)
		default:
			l.count(version, int32(2*i-1))
		}
	}
}
