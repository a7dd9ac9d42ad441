package sim

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// Options configures a kernel. The zero value works.
type Options struct {
	Seed uint64
	// Start is the date at which the clock begins. The default is 2026-01-01.
	Start time.Time
	// SpinBudget is how many steps may be taken at one instant before the run
	// counts as crashed. The default is 100,000.
	SpinBudget int
	// OnEvent, if set, is called with each event as it is recorded.
	OnEvent func(Event)
	// Pace, if set, is called before the clock moves to next. It may block, and
	// returns how far the clock may go. Returning early lets posted work run.
	Pace func(next time.Duration) time.Duration
	// Date, if set, gives the date in place of Start plus the elapsed time.
	Date func(elapsed time.Duration) time.Time
}

// Crash is the error of a run in which an actor panicked or spun.
type Crash struct {
	// Event is the crash's record in the trace. Its Note holds the panic value.
	Event Event
	// Stack is for debugging. Unlike the event, it differs between builds.
	Stack string
}

func (c *Crash) Error() string { return fmt.Sprintf("%s crashed: %s", c.Event.Actor, c.Event.Note) }

// Kernel is the clock and scheduler of one run.
type Kernel struct {
	options Options
	elapsed time.Duration
	agenda  agenda
	trace   *Trace
	streams map[string]*rand.Rand
	roles   map[string]Role

	actor *Actor
	task  *task
	cause EventID
	note  string

	tasks   []*task
	idle    []*task
	reaping bool
	steps   int
	halted  bool
	crash   *Crash

	inboxLock sync.Mutex
	inbox     []posted
}

type posted struct {
	actor *Actor
	run   func()
}

// New returns a kernel at virtual time zero. Call [Kernel.Close] when done.
func New(options Options) *Kernel {
	if options.Start.IsZero() {
		options.Start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	if options.SpinBudget == 0 {
		options.SpinBudget = 100_000
	}
	k := &Kernel{options: options, streams: map[string]*rand.Rand{}, roles: map[string]Role{}, trace: &Trace{digest: hashOffset, actions: map[actionName]*action{}}}
	k.actor = k.NewActor("setup")
	return k
}

// Elapsed is the virtual time since the run began.
func (k *Kernel) Elapsed() time.Duration { return k.elapsed }

// Now is the virtual date.
func (k *Kernel) Now() time.Time {
	if k.options.Date != nil {
		return k.options.Date(k.elapsed)
	}
	return k.options.Start.Add(k.elapsed)
}

// Run advances the clock by limit, running all that falls due. It returns
// early after [Kernel.Halt], or with a [*Crash], which is final.
func (k *Kernel) Run(limit time.Duration) error {
	deadline := k.elapsed + limit
	actor, cause := k.actor, k.cause
	defer func() { k.actor, k.cause, k.task = actor, cause, nil }()

	for k.halted = false; k.crash == nil && !k.halted; {
		timer := k.agenda.peek()
		switch {
		case timer != nil && timer.at <= k.elapsed:
			k.agenda.pop()
			k.fire(timer)
		case k.elapsed >= deadline:
			return nil
		case timer != nil:
			k.advance(min(timer.at, deadline))
		default:
			k.advance(deadline)
		}
	}
	if k.crash != nil {
		return k.crash
	}
	return nil
}

// Halt makes [Kernel.Run] return once the running step is over.
func (k *Kernel) Halt() { k.halted = true }

// Close unwinds every task. Defer it, so that it also runs when a failed
// assertion ends the goroutine.
func (k *Kernel) Close() {
	for _, t := range k.tasks {
		t.actor.dead = true
	}
	k.reap()
	for _, t := range k.idle {
		t.stop()
	}
	k.idle = nil
}

// Post hands work to the kernel from any goroutine. It runs as the given actor
// after the next call of [Options.Pace].
func (k *Kernel) Post(actor *Actor, run func()) {
	k.inboxLock.Lock()
	defer k.inboxLock.Unlock()
	k.inbox = append(k.inbox, posted{actor, run})
}

// Step counts one unit of work against the spin budget and panics when that is
// spent. Servers call it for each request, to catch a loop that never waits.
func (k *Kernel) Step() {
	k.steps++
	if k.steps > k.options.SpinBudget {
		panic(fmt.Sprintf("spun for %d steps without time passing", k.options.SpinBudget))
	}
}

func (k *Kernel) advance(next time.Duration) {
	if k.options.Pace != nil {
		next = min(next, max(k.elapsed, k.options.Pace(next)))
		defer k.emptyInbox()
	}
	k.elapsed, k.steps = next, 0
}

func (k *Kernel) emptyInbox() {
	k.inboxLock.Lock()
	inbox := k.inbox
	k.inbox = nil
	k.inboxLock.Unlock()

	k.cause = 0
	for _, work := range inbox {
		work.actor.After(0, work.run)
	}
}

func (k *Kernel) fire(timer *Timer) {
	run := timer.run
	timer.run = nil
	k.actor, k.cause, k.note = timer.actor, timer.cause, ""
	k.guard(func() {
		k.Step()
		run()
	})
	if k.reaping {
		k.reap()
	}
}
