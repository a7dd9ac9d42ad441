package sim

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"
)

// task is a coroutine. It is kept for later work once its own has returned,
// since growing a new one's stack costs more than most tasks do.
type task struct {
	actor *Actor
	// work is nil while the task is idle.
	work  func()
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	wake  func()

	// awaited is the signal of its last wait, unless that has notified it. timeout calls giveUp.
	awaited *Signal
	timeout *Timer
	giveUp  func()
}

// killed is the panic that unwinds a task.
type killed struct{}

// Go starts a task: code that may call [Kernel.Sleep] and [Signal.Wait].
func (a *Actor) Go(run func()) {
	k := a.kernel
	a.After(0, func() {
		t := k.idleTask()
		t.actor, t.work = a, run
		k.tasks = append(k.tasks, t)
		k.resume(t)
	})
}

func (k *Kernel) idleTask() *task {
	if last := len(k.idle) - 1; last >= 0 {
		t := k.idle[last]
		k.idle = k.idle[:last]
		return t
	}
	t := &task{}
	t.wake = func() { k.resume(t) }
	t.giveUp = func() {
		t.awaited.forget(t)
		k.resume(t)
	}
	t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		growStack(0)
		for more := true; more; more = yield(struct{}{}) {
			k.guard(t.work)
			t.work = nil
		}
	})
	return t
}

// growStack gives a new coroutine room for an API request at once. To grow in the
// middle of one, Go would have to move a hundred frames, and several times.
//
//go:noinline
func growStack(at int) byte {
	if at == 0 {
		return 0
	}
	var frame [20 << 10]byte
	frame[at] = 1
	return frame[at/2]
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
	_, usable := t.next()
	k.task = nil
	if usable && t.work == nil {
		k.tasks = slices.DeleteFunc(k.tasks, func(other *task) bool { return other == t })
		k.idle = append(k.idle, t)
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
