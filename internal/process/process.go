// Package process stops and restarts whatever runs in a cluster: its own
// components, updaters, and users' controllers.
package process

import (
	"cmp"
	"slices"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/sim"
)

// Process is a program that loses its memory when it stops. Each of its lives is a new actor.
type Process struct {
	kernel *sim.Kernel
	role   sim.Role
	actor  *sim.Actor
	start  func(*sim.Actor)
	// outages counts the reasons for which it is down.
	outages int
	stopped sim.EventID
}

// New returns a process that has not been started.
func New(kernel *sim.Kernel, name string, role sim.Role) *Process {
	return &Process{kernel: kernel, role: role, actor: kernel.NewActor(name).As(role)}
}

// Name is that of its actors.
func (p *Process) Name() string { return p.actor.Name() }

// Start calls start for the first life, once no outage is left, and again for each later one.
func (p *Process) Start(start func(*sim.Actor)) {
	if p.start = start; p.outages == 0 {
		p.launch()
	}
}

// Boot is [Process.Start] for what runs from the beginning: it starts at once, and leaves no event.
func (p *Process) Boot(start func(*sim.Actor)) {
	p.start = start
	start(p.actor)
}

// Started reports whether it was ever given something to run.
func (p *Process) Started() bool { return p.start != nil }

// Stop begins an outage, which [Process.Resume] ends.
func (p *Process) Stop() { p.stop("") }

func (p *Process) stop(note string) (cause sim.EventID) {
	if p.outages++; !p.Started() || !p.actor.Alive() {
		return cmp.Or(p.kernel.Cause(), p.stopped)
	}
	p.actor.Kill()
	p.stopped = p.kernel.Record(sim.Event{Actor: p.Name(), Verb: verbs.Stopped, Note: note})
	return p.stopped
}

// Resume ends an outage, and starts the process if that was the last.
func (p *Process) Resume() {
	if p.outages--; p.outages == 0 && p.Started() {
		p.launch()
	}
}

// Restart is an outage of a given length.
func (p *Process) Restart(downtime time.Duration) {
	defer p.kernel.Because(p.kernel.Because(p.stop("down for " + downtime.String())))
	// Actors take turns within an instant by their names, and saved seeds depend on this one.
	timer := p.Name()
	if p.role == role.Updater {
		timer = "fault"
	}
	p.kernel.NewActor(timer).After(downtime, p.Resume)
}

func (p *Process) launch() {
	actor := p.kernel.NewActor(p.Name())
	p.actor = actor
	actor.After(0, func() {
		p.kernel.Because(p.kernel.Record(sim.Event{Verb: verbs.Started}))
		p.start(actor)
	})
}

// Set is the processes that a fault can restart.
type Set []*Process

// Add puts a process into the set, and returns it.
func (s *Set) Add(p *Process) *Process {
	*s = append(*s, p)
	return p
}

// Find returns the process of that name, or nil.
func (s Set) Find(name string) *Process {
	if at := slices.Index(s.Names(), name); at >= 0 {
		return s[at]
	}
	return nil
}

// Names lists the processes in the order in which they were added.
func (s Set) Names() []string {
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = p.Name()
	}
	return names
}
