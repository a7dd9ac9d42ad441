package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/sim"
)

// The timers of a drain.
const (
	evictionRetry  = 5 * time.Second
	attemptTimeout = 90 * time.Second
	shortPause     = time.Minute
	longPause      = 5 * time.Minute
	longPauseAfter = 10 * time.Minute
	degradedAfter  = time.Hour
)

var errInterrupted = errors.New("the node is no longer cordoned for this update")

// drain empties a node, for as long as that stays cordoned.
type drain struct {
	*update
	started sim.EventID
	// cutoff is the last second whose pods the current attempt answers for. Those
	// that take the place of evicted ones are younger.
	cutoff time.Time
	// currentAt is the time from which lists are known to show every pod that was
	// bound before the cordon.
	currentAt time.Duration
	pods      []*leaver
	failures  int
	complete  bool
	reported  string
}

// leaver is a pod that an attempt waits for.
type leaver struct {
	pod *corev1.Pod
	key sim.Key
	// accepted is set once an eviction has succeeded, and err is the last refusal.
	accepted bool
	err      error
	// tryAt is when to send the next eviction, or sim.Forever.
	tryAt   time.Duration
	changed bool
}

func (u *update) newDrain() *drain {
	u.cause = u.targeted
	d := &drain{update: u, started: u.record("DrainStarted", ""), currentAt: u.kernel.Elapsed() + maxLag}
	u.cause = d.started
	return d
}

// run makes one attempt and reports whether the node is drained. If not, it
// returns when it is time for the next. Once the node has been drained it only
// looks for pods that have come since.
func (d *drain) run() bool {
	if !d.complete {
		// Creation times have whole seconds, so a new one must begin.
		d.cutoff = d.kernel.Now().Truncate(time.Second)
		d.kernel.Sleep(time.Second)
	}
	err := d.attempt()
	if errors.Is(err, errInterrupted) {
		return false
	}
	if err != nil {
		d.failures++
		if d.Seams.GiveUp == nil || !d.Seams.GiveUp(d.failures) {
			d.complete = false
			d.fail(err)
			return false
		}
	}
	if !d.complete {
		d.cause = d.started
		d.complete, d.cause = true, d.record("Drained", "")
	}
	return true
}

func (d *drain) holds() bool { return d.wanted() && d.m.cordoned }

// pause waits until an elapsed time, unless the drain is interrupted.
func (d *drain) pause(until time.Duration) {
	for d.holds() && d.kernel.Elapsed() < until {
		d.await(until - d.kernel.Elapsed())
	}
}

// fail reports a drain that has gone on too long, and waits. Nothing is forced.
func (d *drain) fail(err error) {
	startedAt, _ := annotatedTime(d.m.node, drainStarted)
	age, pause := d.kernel.Now().Sub(startedAt), shortPause
	if age > longPauseAfter {
		pause = longPause
	}
	until := d.kernel.Elapsed() + pause
	if age > degradedAfter {
		message := fmt.Sprintf("failed to drain node %s after 1 hour: %v", d.m.node.Name, err)
		if d.cause = d.started; message != d.reported {
			d.reported = message
			d.record("FailedToDrain", err.Error())
		}
		for d.holds() && d.m.reason != message && d.kernel.Elapsed() < until {
			d.save(d.m, "degraded: the drain has taken over an hour", func(node *corev1.Node) {
				node.Annotations[state], node.Annotations[reason] = stateDegraded, message
			})
		}
	}
	d.pause(until)
}

// attempt evicts the node's pods, and lists them again until no more show.
func (d *drain) attempt() error {
	deadline := d.kernel.Elapsed() + attemptTimeout
	for d.holds() {
		pods, err := d.podsToEvict()
		switch {
		case err != nil:
			return fmt.Errorf("cannot list its pods: %w", err)
		case len(pods) > 0:
			if err := d.evictAll(pods, deadline); err != nil {
				return err
			}
		case d.kernel.Elapsed() < d.currentAt:
			d.pause(d.currentAt)
		default:
			return nil
		}
	}
	return errInterrupted
}

// evictAll evicts pods side by side and waits until they are gone.
func (d *drain) evictAll(pods []*corev1.Pod, deadline time.Duration) error {
	d.pods = nil
	for _, pod := range pods {
		l := &leaver{pod: pod, key: sim.Key{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}}
		d.pods, d.leaving[l.key] = append(d.pods, l), d
	}
	defer func() {
		for _, l := range d.pods {
			d.stopWatching(l)
		}
	}()
	for d.holds() {
		if d.kernel.Elapsed() < deadline {
			for _, l := range d.pods {
				d.evictIfDue(l)
			}
		}
		d.pods = slices.DeleteFunc(d.pods, d.left)
		if len(d.pods) == 0 {
			return nil
		}
		if d.kernel.Elapsed() >= deadline || !slices.ContainsFunc(d.pods, (*leaver).hopeful) {
			return d.blocker()
		}
		d.await(d.nextLook(deadline) - d.kernel.Elapsed())
	}
	return errInterrupted
}

// hopeful is false once an error has failed the pod's part of the attempt.
func (l *leaver) hopeful() bool { return l.err == nil || l.tryAt != sim.Forever }

func (d *drain) nextLook(deadline time.Duration) time.Duration {
	next := deadline
	for _, l := range d.pods {
		if l.tryAt != sim.Forever {
			next = min(next, l.tryAt)
		}
		if l.changed { // it could not be read
			next = min(next, d.kernel.Elapsed()+retryDelay)
		}
	}
	return next
}

func (d *drain) evictIfDue(l *leaver) {
	if l.tryAt == sim.Forever || l.tryAt > d.kernel.Elapsed() {
		return
	}
	send := evict
	if d.Seams.Evict != nil {
		send = d.Seams.Evict
	}
	d.kernel.Because(d.started)
	l.err, l.tryAt = send(d.ctx, d.Kubernetes, l.pod), sim.Forever
	switch {
	case l.err == nil:
		l.accepted = true
	case apierrors.IsNotFound(l.err):
		l.err = nil
	case apierrors.IsTooManyRequests(l.err):
		l.tryAt = d.kernel.Elapsed() + evictionRetry
	}
}

// evict names the pod by UID too: a stale list must not hit its namesake on another node.
func evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	return client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
}

func (d *drain) podChanged(key sim.Key) {
	for _, l := range d.pods {
		l.changed = l.changed || l.key == key
	}
	d.m.changed.Notify()
}

// left reports whether a pod is gone.
func (d *drain) left(l *leaver) bool {
	if !l.changed {
		return false
	}
	pod, err := d.Kubernetes.CoreV1().Pods(l.key.Namespace).Get(d.ctx, l.key.Name, metav1.GetOptions{})
	l.changed = err != nil
	if !apierrors.IsNotFound(err) && (err != nil || pod.UID == l.pod.UID) {
		return false
	}
	if l.accepted {
		// It was there after the cordon, so a cache that lacks it is past the cordon.
		d.currentAt = 0
	}
	d.stopWatching(l)
	return true
}

func (d *drain) stopWatching(l *leaver) {
	if d.leaving[l.key] == d {
		delete(d.leaving, l.key)
	}
}

// blocker describes what keeps the attempt from ending.
func (d *drain) blocker() error {
	l := d.pods[max(0, slices.IndexFunc(d.pods, func(l *leaver) bool { return l.err != nil }))]
	others := ""
	if len(d.pods) > 1 {
		others = fmt.Sprintf(" (and %d more)", len(d.pods)-1)
	}
	if l.err != nil {
		return fmt.Errorf("pod %s/%s%s cannot be evicted: %w", l.key.Namespace, l.key.Name, others, l.err)
	}
	return fmt.Errorf("pod %s/%s%s has not left", l.key.Namespace, l.key.Name, others)
}
