package sim

import (
	"slices"
	"time"
)

// Forever is the timeout of a wait that has none.
const Forever time.Duration = -1

// Signal lets tasks wait for something to happen. It keeps no state: a
// notification with no one waiting is lost, so test a condition, then wait.
// The zero value works.
type Signal struct {
	waiters []*waiter
}

type waiter struct {
	task     *task
	timeout  *Timer
	notified bool
}

// Wait suspends the running task, and reports whether it was notified before
// the timeout. If so, the notifier's cause becomes the task's.
func (s *Signal) Wait(k *Kernel, timeout time.Duration) bool {
	w := &waiter{task: k.runningTask()}
	if timeout != Forever {
		w.timeout = w.task.actor.After(timeout, func() {
			s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
			w.task.wake()
		})
	}
	s.waiters = append(s.waiters, w)
	w.task.suspend()
	return w.notified
}

// Notify wakes all waiting tasks, after the running step.
func (s *Signal) Notify() {
	for _, w := range s.waiters {
		w.notified = true
		w.timeout.Stop()
		w.task.actor.After(0, w.task.wake)
	}
	s.waiters = s.waiters[:0]
}
