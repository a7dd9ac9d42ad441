package scheduler

import (
	"container/heap"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/sim"
)

const (
	// attemptTime is the virtual time that an attempt takes.
	attemptTime  = time.Millisecond
	firstBackoff = time.Second
	lastBackoff  = 10 * time.Second
	// longestParking ends when the real scheduler tries a pod again for no reason.
	longestParking = 5 * time.Minute
)

type phase int

const (
	// unqueued is a pod that is bound, gated or being tried.
	unqueued phase = iota
	active
	backingOff
	parked
	// provisioning is a pod that has its node and waits for its claims.
	provisioning
)

// ticket is a pod's place in the queue.
type ticket struct {
	phase phase
	// serial rises with each change of phase, which voids all older entries.
	serial  int
	rank    int
	backoff time.Duration
	retryAt time.Duration
	timer   *sim.Timer
	cause   sim.EventID
}

// entry is a pod in the heap or on a wait list.
type entry struct {
	pod    *pod
	serial int
	// attempt is the one that made it wait.
	attempt *attempt
}

func (e entry) void() bool { return e.serial != e.pod.serial }

type waitList []entry

// queue holds the pods that have no node. One that did not fit is on the wait
// lists of all that could help it, so there is nothing to poll for.
type queue struct {
	actor    *sim.Actor
	schedule func(*pod)
	active   activeHeap
	timer    *sim.Timer
	ranks    int

	parked waitList
	// crowdedOut is for pods that would gain from any pod leaving a node.
	crowdedOut waitList
	onClaim    map[types.NamespacedName]*waitList
}

func (t *ticket) enter(next phase) {
	t.timer.Stop()
	t.phase = next
	t.serial++
}

func (q *queue) drop(p *pod) {
	if p.phase != unqueued {
		p.enter(unqueued)
	}
}

// add has a pod tried once its backoff is over.
func (q *queue) add(p *pod) {
	if p.phase == active || p.phase == backingOff {
		return
	}
	if p.rank == 0 {
		q.ranks++
		p.rank = q.ranks
	}
	kernel := q.actor.Kernel()
	p.cause = kernel.Cause()
	if wait := p.retryAt - kernel.Elapsed(); wait > 0 {
		p.enter(backingOff)
		p.timer = q.actor.After(wait, func() { q.activate(p) })
		return
	}
	q.activate(p)
}

// addAtFlush has a parked pod tried when its time is up, unless something wakes it sooner.
func (q *queue) addAtFlush(p *pod) {
	if !p.timer.Pending() {
		waited := q.actor.Kernel().Elapsed() - (p.retryAt - p.backoff)
		p.timer = q.actor.After(longestParking-waited%longestParking, func() { q.add(p) })
	}
}

func (q *queue) activate(p *pod) {
	p.enter(active)
	heap.Push(&q.active, queued{entry{pod: p, serial: p.serial}, p.priority, p.rank})
	q.keepRunning()
}

func (q *queue) keepRunning() {
	if len(q.active) > 0 && !q.timer.Pending() {
		q.timer = q.actor.After(attemptTime, q.runNext)
	}
}

func (q *queue) runNext() {
	for len(q.active) > 0 {
		if next := heap.Pop(&q.active).(queued); !next.void() {
			next.pod.enter(unqueued)
			q.actor.Kernel().Because(next.pod.cause)
			q.schedule(next.pod)
			break
		}
	}
	q.keepRunning()
}

// failed sends a pod to the back, and lengthens its backoff.
func (q *queue) failed(p *pod) {
	q.ranks++
	p.rank = q.ranks
	p.backoff = min(max(2*p.backoff, firstBackoff), lastBackoff)
	p.retryAt = q.actor.Kernel().Elapsed() + p.backoff
}

func (q *queue) park(a *attempt) {
	q.failed(a.pod)
	waiter := q.waitForClaims(a, parked)
	q.parked.add(waiter)
	if a.rejected&byNeighbours != 0 {
		q.crowdedOut.add(waiter)
	}
	if a.rejected&byOtherPods != 0 {
		for _, consulted := range a.consulted {
			consulted.waiters.add(waiter)
		}
	}
}

func (q *queue) waitForClaims(a *attempt, as phase) entry {
	a.pod.enter(as)
	waiter := entry{a.pod, a.pod.serial, a}
	for _, claim := range a.pod.claims {
		if q.onClaim[claim] == nil {
			q.onClaim[claim] = &waitList{}
		}
		q.onClaim[claim].add(waiter)
	}
	return waiter
}

// add sheds the void entries before the list would grow.
func (l *waitList) add(waiter entry) {
	if len(*l) == cap(*l) {
		live := slices.DeleteFunc(*l, entry.void)
		*l = slices.Grow(live, len(live))
	}
	*l = append(*l, waiter)
}

// wake adds the pods of a list for which helps is true, or all if it is nil.
func (q *queue) wake(list *waitList, helps func(*attempt) bool) {
	kept := (*list)[:0]
	for _, waiter := range *list {
		switch {
		case waiter.void():
		case waiter.pod.phase == provisioning:
			waiter.attempt.checkClaims()
			kept = append(kept, waiter)
		case helps == nil || helps(waiter.attempt):
			q.add(waiter.pod)
		default:
			kept = append(kept, waiter)
		}
	}
	clear((*list)[len(kept):])
	*list = kept
}

func (q *queue) wakeClaim(claim types.NamespacedName) {
	if list := q.onClaim[claim]; list != nil {
		if q.wake(list, nil); len(*list) == 0 {
			delete(q.onClaim, claim)
		}
	}
}

type queued struct {
	entry
	priority int32
	rank     int
}

// activeHeap has the highest priority first, then the longest wait.
type activeHeap []queued

func (h activeHeap) Len() int      { return len(h) }
func (h activeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *activeHeap) Push(x any)   { *h = append(*h, x.(queued)) }

func (h activeHeap) Less(i, j int) bool {
	return h[i].priority > h[j].priority || h[i].priority == h[j].priority && h[i].rank < h[j].rank
}

func (h *activeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
