package rules

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// The timers of a drain.
const (
	evictionRetry  = 5 * time.Second
	attemptTime    = 90 * time.Second
	longPauseAfter = 10 * time.Minute
	degradedAfter  = time.Hour
	// cacheLag is waited out where no pod's leaving shows that the cache is current.
	cacheLag = 61 * time.Second
	// mostPods is how many pods of a node are all asked at each retry.
	mostPods = 32
)

// drain is one whose attempts are known, since all went by the clock.
type drain struct {
	began, attempt time.Duration
	// asked has the last eviction of each pod.
	asked map[types.UID]sim.Event
	// left is set once a pod that it evicted has gone.
	left bool
	// overdue is the last reason that the trace gave for its taking over an hour.
	overdue string
}

func (p *pools) beginDrain(u *nodeUpdate, n node) {
	d := &drain{began: p.now(), asked: map[types.UID]sim.Event{}}
	u.drain = d
	p.beginAttempt(u, n.Name, time.Second)
	p.timers.After(cacheLag+time.Second, func() {
		if p.drainOf(n.Name) == d && len(d.asked) == 0 {
			p.require(p.occupied(n.Name), kube.KeyOf(n.Node), "has nothing to drain, and is not handed over")
		}
	})
}

// drainOf returns nil if a node has no drain, or a fault may have moved its attempts.
func (p *pools) drainOf(name string) *drain {
	if u := p.updates[name]; u != nil && u.drain != nil && p.calmSince(u.drain.began-p.rest.retry) {
		return u.drain
	}
	return nil
}

// drainAge is how long a node's drain has gone on at some time.
func (p *pools) drainAge(n node, then time.Duration) time.Duration {
	started, _ := time.Parse(time.RFC3339, n.get(drainStarted))
	return p.Kernel.Now().Add(then - p.now()).Sub(started)
}

// beginAttempt looks at a node just after its next attempt must have begun.
func (p *pools) beginAttempt(u *nodeUpdate, name string, delay time.Duration) {
	d := u.drain
	d.attempt = p.now() + delay
	p.timers.After(delay+time.Millisecond, func() {
		if p.drainOf(name) != d {
			return
		}
		n, pods := node{kube.Nodes.Get(p.View, "", name)}, kube.PodsOn(p.View, name)
		for _, pod := range pods {
			// A DaemonSet may have been deleted just after the attempt listed its pod.
			justOrphaned := ofDaemonSet(pod) && !kube.PodFinished(pod)
			if len(pods) <= mostPods && !p.belongsToNode(pod) && !justOrphaned && p.before(pod, d.attempt-time.Second) && pod.Status.StartTime != nil {
				p.require(d.asked[pod.UID].At >= d.attempt, kube.KeyOf(pod), "was not evicted at the start of an attempt to drain %s", name)
			}
		}
		p.require(p.now()-d.began < cacheLag || p.occupied(name), kube.KeyOf(n.Node), "is empty, and is not handed over")
		p.timers.After(attemptTime, func() {
			if p.drainOf(name) != d {
				return
			}
			n := node{kube.Nodes.Get(p.View, "", name)}
			age, pause := p.drainAge(n, d.attempt+attemptTime), time.Minute
			if age > longPauseAfter {
				pause = 5 * time.Minute
			}
			p.require(age <= degradedAfter || n.degraded(), kube.KeyOf(n.Node), "is not degraded after an hour of its drain")
			p.beginAttempt(u, name, pause+time.Second-time.Millisecond)
		})
	})
}

// before reports whether a pod was made no later than the second of some time.
func (p *pools) before(pod *corev1.Pod, then time.Duration) bool {
	return !pod.CreationTimestamp.After(p.Kernel.Now().Add(then - p.now()))
}

func (p *pools) occupied(name string) bool {
	return slices.ContainsFunc(kube.PodsOn(p.View, name), func(pod *corev1.Pod) bool { return !p.belongsToNode(pod) })
}

func (p *pools) belongsToNode(pod *corev1.Pod) bool {
	return kube.MirrorPod(pod) || ofDaemonSet(pod) && !kube.PodFinished(pod) && kube.DaemonSets.Get(p.View, pod.Namespace, metav1.GetControllerOfNoCopy(pod).Name) != nil
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kube.DaemonSets.Kind
}

// returns reports whether a pod that came to a cordoned node would come again, so that a drain leaves it.
func (p *pools) returns(pod *corev1.Pod) bool {
	if p.DrainUntilEmpty {
		return false
	}
	owner, cordon := metav1.GetControllerOfNoCopy(pod), &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if owner == nil || slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, cordon, false) }) {
		return true
	}
	if !slices.Contains([]string{kube.ReplicaSets.Kind, kube.StatefulSets.Kind, kube.Jobs.Kind}, owner.Kind) {
		return true
	}
	template := kube.TemplateOf(p.View.Get(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), pod.Namespace, owner.Name))
	return template != nil && template.Spec.NodeName != ""
}

func (p *pools) judgeEviction(x kube.Exchange) {
	pod, _ := x.Before.(*corev1.Pod)
	key, sent := x.Event.Key, x.DeleteOptions.Preconditions
	p.require(p.causeOf(x.Event).Verb == verbs.DrainStarted, key, "its eviction does not follow from a drain in the trace")
	if pod == nil || sent == nil || *sent.UID != pod.UID || !p.seesSince(p.now()-p.rest.retry) {
		return
	}
	host := kube.Nodes.Get(p.View, "", pod.Spec.NodeName)
	p.require(host != nil && node{host}.updating(), key, "was evicted from a node that is not being updated")
	p.require(!p.belongsToNode(pod) || pod.DeletionTimestamp != nil, key, "was evicted, although it belongs to its node")
	d := p.drainOf(pod.Spec.NodeName)
	if d == nil {
		return
	}
	last := d.asked[pod.UID]
	inAttempt := p.now() >= d.attempt && p.now() < d.attempt+attemptTime
	retry := last.At < d.attempt || last.Code == http.StatusTooManyRequests && p.now()-last.At == evictionRetry || len(d.asked) > mostPods
	p.require(inAttempt && retry, key, "was evicted at the wrong time, %s into an attempt and %s after the last try", p.now()-d.attempt, p.now()-last.At)
	p.require(p.before(pod, d.attempt-time.Second) || !p.returns(pod), key, "was evicted, although it came after the attempt began and would come again")
	if d.asked[pod.UID] = x.Event; x.Err != nil && x.Event.Code != http.StatusTooManyRequests {
		p.updates[pod.Spec.NodeName].drain = nil // that ends the attempt early
	}
}

// podChanged expects a node to be handed over once the last pod that it had to evict is gone.
func (p *pools) podChanged(old, pod *corev1.Pod) {
	if pod != nil || p.updates[old.Spec.NodeName] == nil {
		return
	}
	name := old.Spec.NodeName
	d := p.drainOf(name)
	if d == nil || d.asked[old.UID].ID == 0 {
		return
	}
	if d.left = true; d.asked[old.UID].Code < http.StatusBadRequest && d.asked[old.UID].At >= d.attempt && p.now() < d.attempt+attemptTime && !p.occupied(name) {
		p.timers.After(time.Millisecond, func() {
			p.require(p.drainOf(name) != d || p.occupied(name), sim.Key{Kind: kube.Nodes.Kind, Name: name}, "is drained, and is not handed over")
		})
	}
}

// drained reports whether a node may be handed over.
func (p *pools) drained(n node) bool {
	d := p.drainOf(n.Name)
	if u := p.updates[n.Name]; u != nil {
		u.drain = nil
	}
	if d != nil && !d.left && len(d.asked) == 0 && p.now()-d.began < cacheLag {
		return false
	}
	began := p.now() - p.drainAge(n, p.now())
	return !p.seesSince(began-p.rest.retry) || !slices.ContainsFunc(kube.PodsOn(p.View, n.Name), func(pod *corev1.Pod) bool {
		return !p.belongsToNode(pod) && (p.before(pod, began) || !p.returns(pod))
	})
}
