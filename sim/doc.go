// Package sim is a deterministic, single-threaded kernel with a virtual clock.
//
// A [Kernel] runs [Actor]s. An actor is one simulated process: it owns tasks,
// which are sequential code that may sleep and wait, and timers, which are
// callbacks that may not. The clock jumps from one to the next, so hours pass
// in microseconds. The seed orders actors that are due at the same instant and
// feeds the named random streams, and so decides the whole run.
//
// What happens is recorded as [Event]s. Each names the actor that was running
// and the event that woke it, so [Trace.Chain] can explain any of them.
//
// Code on a kernel must not start goroutines, read the wall clock, use a global
// random source or depend on the order of a map. Only [Kernel.Post] may be
// called from another goroutine.
package sim
