// Package thread lets a library that has goroutines of its own run inside a task
// of the kernel. The task does, one at a time, all that they ask of the simulation.
package thread

import "errors"

// ErrKilled answers a library whose task has been killed.
var ErrKilled = errors.New("the process has been stopped")

// Thread runs one function.
type Thread struct {
	calls  chan call
	killed chan struct{}
}

type call struct {
	work func()
	done chan struct{}
}

// New returns a thread that has not run.
func New() *Thread { return &Thread{calls: make(chan call), killed: make(chan struct{})} }

// Run calls main on another goroutine, and serves it until it has returned. If
// the task is killed meanwhile, every later call fails, and main is waited for.
func (t *Thread) Run(main func() error) (err error) {
	var panicked any
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer func() { panicked = recover() }()
		err = main()
	}()
	defer func() {
		close(t.killed)
		<-returned
	}()
	for {
		select {
		case c := <-t.calls:
			c.work()
			close(c.done)
		case <-returned:
			if panicked != nil {
				panic(panicked)
			}
			return err
		}
	}
}

// Do has the task run work, and waits for that.
func (t *Thread) Do(work func()) error {
	c := call{work, make(chan struct{})}
	select {
	case t.calls <- c:
	case <-t.killed:
		return ErrKilled
	}
	select {
	case <-c.done:
		return nil
	case <-t.killed:
		return ErrKilled
	}
}
