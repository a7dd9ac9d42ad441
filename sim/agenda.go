package sim

import (
	"container/heap"
	"time"
)

// Timer is a callback that is yet to run.
type Timer struct {
	at    time.Duration
	actor *Actor
	cause EventID
	run   func()
}

// Stop cancels the callback. It does nothing on a nil or spent timer.
func (t *Timer) Stop() {
	if t != nil {
		t.run = nil
	}
}

// Pending reports whether the callback will still run. It is false on nil.
func (t *Timer) Pending() bool { return t != nil && t.run != nil && !t.actor.dead }

// agenda orders timers by time, then by a seeded rank of their actor, then by age.
type agenda struct {
	timers   timerHeap
	sequence uint64
}

func (a *agenda) push(timer *Timer) {
	a.sequence++
	a.timers = append(a.timers, slot{timer.at, mix(timer.actor.hash ^ uint64(timer.at)), a.sequence, timer})
	heap.Fix(&a.timers, len(a.timers)-1)
}

// peek returns the first pending timer, or nil.
func (a *agenda) peek() *Timer {
	for len(a.timers) > 0 {
		if timer := a.timers[0].timer; timer.Pending() {
			return timer
		}
		a.pop()
	}
	return nil
}

func (a *agenda) pop() { heap.Pop(&a.timers) }

// slot has all that orders a timer, so that the heap is sorted without a look at the timers.
type slot struct {
	at            time.Duration
	tie, sequence uint64
	timer         *Timer
}

type timerHeap []slot

func (h timerHeap) Len() int       { return len(h) }
func (h timerHeap) Swap(i, j int)  { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(next any) { *h = append(*h, next.(slot)) }

func (h timerHeap) Less(i, j int) bool {
	a, b := &h[i], &h[j]
	if a.at != b.at {
		return a.at < b.at
	}
	if a.tie != b.tie {
		return a.tie < b.tie
	}
	return a.sequence < b.sequence
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	timer := (*h)[last].timer
	(*h)[last], *h = slot{}, (*h)[:last]
	return timer
}
