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
	waiters []*task
}

// Wait suspends the running task, and reports whether it was notified before
// the timeout. If so, the notifier's cause becomes the task's.
func (s *Signal) Wait(k *Kernel, timeout time.Duration) bool {
	t := k.runningTask()
	t.awaited, t.timeout = s, nil
	if timeout != Forever {
		t.timeout = t.actor.After(timeout, t.giveUp)
	}
	s.waiters = append(s.waiters, t)
	t.suspend()
	return t.awaited == nil
}

// Notify wakes all waiting tasks, after the running step.
func (s *Signal) Notify() {
	for _, t := range s.waiters {
		t.awaited = nil
		t.timeout.Stop()
		t.actor.After(0, t.wake)
	}
	s.waiters = s.waiters[:0]
}

func (s *Signal) forget(t *task) {
	s.waiters = slices.DeleteFunc(s.waiters, func(other *task) bool { return other == t })
}
