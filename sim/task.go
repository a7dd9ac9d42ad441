package sim

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

type task struct {
	actor *Actor
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	wake  func()
}

// killed is the panic that unwinds a task.
type killed struct{}

// Go starts a task: code that may call [Kernel.Sleep] and [Signal.Wait].
func (a *Actor) Go(run func()) {
	k := a.kernel
	a.After(0, func() {
		t := &task{actor: a}
		t.wake = func() { k.resume(t) }
		t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			k.guard(run)
		})
		k.tasks = append(k.tasks, t)
		k.resume(t)
	})
}

// Sleep suspends the running task. Its cause stays as it was.
func (k *Kernel) Sleep(duration time.Duration) {
	t := k.runningTask()
	t.actor.After(duration, t.wake)
	t.suspend()
}

func (k *Kernel) runningTask() *task {
	if k.task == nil {
		panic("sim: only a task can sleep or wait, not a timer callback")
	}
	return k.task
}

func (t *task) suspend() {
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

func (k *Kernel) resume(t *task) {
	k.task = t
	_, suspended := t.next()
	k.task = nil
	if !suspended {
		k.tasks = slices.DeleteFunc(k.tasks, func(other *task) bool { return other == t })
	}
}

// reap unwinds the tasks of dead actors.
func (k *Kernel) reap() {
	k.reaping = false
	actor := k.actor
	for _, t := range slices.Clone(k.tasks) {
		if t.actor.dead {
			k.actor, k.task = t.actor, t
			t.stop()
		}
	}
	k.actor, k.task = actor, nil
	k.tasks = slices.DeleteFunc(k.tasks, func(t *task) bool { return t.actor.dead && !k.reaping })
}

// guard turns a panic into the run's crash.
func (k *Kernel) guard(run func()) {
	defer func() {
		value := recover()
		if _, unwinding := value.(killed); value == nil || unwinding || k.crash != nil {
			return
		}
		id := k.Record(Event{Verb: "Crashed", Note: fmt.Sprint(value)})
		k.crash = &Crash{Event: k.trace.Event(id), Stack: string(debug.Stack())}
	}()
	run()
}
