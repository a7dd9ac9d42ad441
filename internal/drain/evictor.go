package drain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/sim"
)

// Never is a deadline that is not reached, and the delay of a retry that is not made.
const Never time.Duration = math.MaxInt64

// rereadDelay is the wait after a pod could not be read.
const rereadDelay = 5 * time.Second

// ErrInterrupted means that the drain was called off.
var ErrInterrupted = errors.New("the node is no longer cordoned for this update")

// Retry says how long to wait after a pod's latest refusal.
type Retry func(err error, refusals int) time.Duration

// Every retries what a budget refused, and gives up on any other error, as kubectl does.
func Every(delay time.Duration) Retry {
	return func(err error, _ int) time.Duration {
		if apierrors.IsTooManyRequests(err) {
			return delay
		}
		return Never
	}
}

// Evictor removes pods from one node.
type Evictor struct {
	*Tracker
	// Cause is the event that the evictions follow from.
	Cause sim.EventID
	// Send asks a pod to leave.
	Send  func(context.Context, kubernetes.Interface, *corev1.Pod) error
	Retry Retry
	// Holds reports whether the drain is still wanted. Wake is what the drain
	// waits on, so notify it when that changes.
	Holds func() bool
	Wake  *sim.Signal
	// OnLeft, if set, is called when a pod that was evicted is seen to be gone.
	OnLeft func()

	pods []*leaver
	// refusedAt has when each pod's eviction was last refused by a budget.
	refusedAt map[types.UID]time.Duration
}

// A drain asks for every pod every few seconds. Where hundreds of like pods leave one at a
// time, those requests would outgrow all else, and nearly all get the answer of the one before.
// So once mostAlike have been refused in a round, the rest are asked only every askAnyway.
const (
	mostAlike = 32
	askAnyway = 10 * time.Minute
)

// likeness is the same for pods that any budget treats alike.
type likeness struct {
	labels string
	ready  bool
}

// round has, for each likeness, the refusals of one pass over the pods.
type round map[*likeness]refusals

type refusals struct {
	count int
	last  error
}

func likenessOf(pod *corev1.Pod) likeness {
	return likeness{pod.Namespace + " " + labels.Set(pod.Labels).String(), slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})}
}

// leaver is a pod that an evictor waits for.
type leaver struct {
	pod *corev1.Pod
	key sim.Key
	// accepted is set once an eviction has succeeded, and err is the last refusal.
	accepted bool
	err      error
	refusals int
	// tryAt is when to send the next eviction, or Never.
	tryAt   time.Duration
	changed bool
	// like is shared by like pods. It is nil if the pod has changed since it was listed, or is one of few.
	like *likeness
}

// Blocked is the error of pods that did not leave.
type Blocked struct {
	// Pod is the first that was refused, else the first that is still terminating.
	Pod *corev1.Pod
	// Refusal is the last answer to its eviction, or nil if that was accepted.
	Refusal error
	Others  int
}

func (b *Blocked) Error() string {
	others := ""
	if b.Others > 0 {
		others = fmt.Sprintf(" (and %d more)", b.Others)
	}
	if b.Refusal != nil {
		return fmt.Sprintf("pod %s/%s%s cannot be evicted: %v", b.Pod.Namespace, b.Pod.Name, others, b.Refusal)
	}
	return fmt.Sprintf("pod %s/%s%s has not left", b.Pod.Namespace, b.Pod.Name, others)
}

func (b *Blocked) Unwrap() error { return b.Refusal }

// Remove evicts pods side by side and waits until they are gone. It returns
// [*Blocked] at the deadline, which is an elapsed time, or once only pods are
// left that it has given up on.
func (e *Evictor) Remove(pods []*corev1.Pod, deadline time.Duration) error {
	return e.until(e.left, pods, deadline)
}

// Terminate is like [Evictor.Remove], but waits only until every pod is terminating.
func (e *Evictor) Terminate(pods []*corev1.Pod, deadline time.Duration) error {
	return e.until(func(l *leaver) bool { return l.accepted || e.left(l) }, pods, deadline)
}

func (e *Evictor) until(done func(*leaver) bool, pods []*corev1.Pod, deadline time.Duration) error {
	e.pods = nil
	likenesses := map[likeness]*likeness{}
	for _, pod := range pods {
		l := &leaver{pod: pod, key: sim.Key{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}}
		if len(pods) > mostAlike {
			like := likenessOf(pod)
			if likenesses[like] == nil {
				likenesses[like] = &like
			}
			l.like = likenesses[like]
		}
		e.pods, e.leaving[l.key] = append(e.pods, l), e
	}
	defer e.stopWatching(slices.Clone(e.pods))
	for e.Holds() {
		if e.kernel.Elapsed() < deadline {
			answers := round{}
			for _, l := range e.pods {
				e.evictIfDue(l, answers)
			}
		}
		e.pods = slices.DeleteFunc(e.pods, done)
		if len(e.pods) == 0 {
			return nil
		}
		if e.kernel.Elapsed() >= deadline || !slices.ContainsFunc(e.pods, (*leaver).hopeful) {
			l := e.pods[max(0, slices.IndexFunc(e.pods, func(l *leaver) bool { return l.err != nil }))]
			return &Blocked{Pod: l.pod, Refusal: l.err, Others: len(e.pods) - 1}
		}
		e.Wake.Wait(e.kernel, e.nextLook(deadline))
	}
	return ErrInterrupted
}

// hopeful is false once an error has ended the tries for a pod.
func (l *leaver) hopeful() bool { return l.err == nil || l.tryAt != Never }

// nextLook is how long there is nothing to do.
func (e *Evictor) nextLook(deadline time.Duration) time.Duration {
	next := deadline
	for _, l := range e.pods {
		next = min(next, l.tryAt)
		if l.changed { // it could not be read
			next = min(next, e.kernel.Elapsed()+rereadDelay)
		}
	}
	if next == Never {
		return sim.Forever
	}
	return next - e.kernel.Elapsed()
}

func (e *Evictor) evictIfDue(l *leaver, answers round) {
	if l.tryAt > e.kernel.Elapsed() {
		return
	}
	e.kernel.Because(e.Cause)
	l.err, l.tryAt = e.ask(l, answers), Never
	switch {
	case l.err == nil:
		l.accepted = true
	case apierrors.IsNotFound(l.err):
		l.err = nil
	default:
		l.refusals++
		if delay := e.Retry(l.err, l.refusals); delay != Never {
			l.tryAt = e.kernel.Elapsed() + delay
		}
	}
}

func (e *Evictor) ask(l *leaver, answers round) error {
	like, now := l.like, e.kernel.Elapsed()
	if like == nil {
		return e.Send(context.Background(), e.client, l.pod)
	}
	alike := answers[like]
	if alike.count >= mostAlike {
		if at, refused := e.refusedAt[l.pod.UID]; refused && now-at < askAnyway {
			return alike.last
		}
	}
	err := e.Send(context.Background(), e.client, l.pod)
	if apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		if e.refusedAt == nil {
			e.refusedAt = map[types.UID]time.Duration{}
		}
		answers[like], e.refusedAt[l.pod.UID] = refusals{alike.count + 1, err}, now
	}
	return err
}

func (e *Evictor) podChanged(key sim.Key) {
	for _, l := range e.pods {
		if l.key == key {
			l.changed, l.like = true, nil
		}
	}
	e.Wake.Notify()
}

// left reports whether a pod is gone.
func (e *Evictor) left(l *leaver) bool {
	if !l.changed {
		return false
	}
	pod, err := e.client.CoreV1().Pods(l.key.Namespace).Get(context.Background(), l.key.Name, metav1.GetOptions{})
	l.changed = err != nil
	if !apierrors.IsNotFound(err) && (err != nil || pod.UID == l.pod.UID) {
		return false
	}
	if l.accepted && e.OnLeft != nil {
		e.OnLeft()
	}
	e.stopWatching([]*leaver{l})
	return true
}

func (e *Evictor) stopWatching(pods []*leaver) {
	for _, l := range pods {
		if e.leaving[l.key] == e {
			delete(e.leaving, l.key)
		}
	}
}
