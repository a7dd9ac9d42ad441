package sim

import (
	"math/rand/v2"
	"time"
)

// Actor is one simulated process. To restart a process, kill its actor and
// make a new one of the same name.
type Actor struct {
	kernel *Kernel
	name   string
	hash   uint64
	dead   bool
}

// NewActor returns a live actor with no tasks.
func (k *Kernel) NewActor(name string) *Actor {
	return &Actor{kernel: k, name: name, hash: mix(hashString(hashOffset, name) ^ mix(k.options.Seed))}
}

// Role is the part that an actor plays, for whoever judges its requests.
type Role string

// As declares the role of every actor of this one's name, and returns the actor.
func (a *Actor) As(role Role) *Actor {
	a.kernel.roles[a.name] = role
	return a
}

// RoleOf returns the role of the actors of that name. It is empty if none was declared.
func (k *Kernel) RoleOf(actor string) Role { return k.roles[actor] }

// Name is what the trace calls the actor.
func (a *Actor) Name() string { return a.name }

// Kernel returns the kernel that the actor runs on.
func (a *Actor) Kernel() *Kernel { return a.kernel }

// Rand returns the random stream of the actor's name. It outlives a restart.
func (a *Actor) Rand() *rand.Rand { return a.kernel.Rand(a.name) }

// Alive reports whether the actor has not been killed.
func (a *Actor) Alive() bool { return !a.dead }

// Kill drops the actor's timers and unwinds its tasks, running their deferred
// calls. A task that is running goes on until it next waits.
func (a *Actor) Kill() {
	a.dead = true
	a.kernel.reaping = true
}

// After calls run once delay has passed, with the cause that is current now.
// An actor's callbacks for one instant run in the order they were set.
func (a *Actor) After(delay time.Duration, run func()) *Timer {
	k := a.kernel
	timer := &Timer{at: k.elapsed + max(delay, 0), actor: a, cause: k.cause, run: run}
	k.agenda.push(timer)
	return timer
}

// Running returns the actor whose task or timer is running. Outside
// [Kernel.Run] that is an actor called "setup".
func (k *Kernel) Running() *Actor { return k.actor }
