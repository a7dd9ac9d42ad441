package sim

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// EventID numbers the events of a run from 1. Zero means no event.
type EventID int32

// Key names what an event is about.
type Key struct {
	Group, Kind, Namespace, Name string
}

// String gives Kind/namespace/name, without the parts that are empty.
func (k Key) String() string {
	parts := slices.DeleteFunc([]string{k.Kind, k.Namespace, k.Name}, func(part string) bool { return part == "" })
	return strings.Join(parts, "/")
}

// Event is one record of the trace.
type Event struct {
	ID    EventID
	Cause EventID
	At    time.Duration
	Actor string
	// Verb is lower case for an API request ("update"), and CamelCase for
	// anything else ("FailedScheduling").
	Verb string
	Key  Key
	// Code is the HTTP status of an API request, else zero.
	Code int
	// Note is detail for people. It is not part of the digest.
	Note string
}

// String describes the event in one line.
func (e Event) String() string {
	line := fmt.Sprintf("%.1fs %s: %s", e.At.Seconds(), e.Actor, e.Verb)
	if e.Key != (Key{}) {
		line += " " + e.Key.String()
	}
	if e.Code >= 300 {
		line += fmt.Sprintf(" refused with %d", e.Code)
	}
	if e.Note != "" {
		line += " (" + e.Note + ")"
	}
	return line
}

// Events are kept in blocks, so that a long trace is never copied as it grows.
const traceBlock = 256

// entry is an event as it is kept. A large drain has millions.
type entry struct {
	*action
	at                    time.Duration
	cause                 EventID
	code                  int32
	namespace, name, note string
}

// action is the part that many events have in common.
type action struct {
	actionName
	lastNote string
}

type actionName struct{ actor, verb, group, kind string }

// Trace is all that was recorded in a run, in order.
type Trace struct {
	blocks  []*[traceBlock]entry
	actions map[actionName]*action
	length  int
	digest  uint64
}

// Trace returns the run's trace, which grows as the run goes on.
func (k *Kernel) Trace() *Trace { return k.trace }

// Record adds an event to the trace. It fills in the ID, the time, and the
// running actor and cause unless the event has them.
func (k *Kernel) Record(event Event) EventID {
	t := k.trace
	event.ID, event.At = EventID(t.length+1), k.elapsed
	if event.Actor == "" {
		event.Actor = k.actor.name
	}
	if event.Cause == 0 {
		event.Cause = k.cause
	}
	if event.Note == "" {
		event.Note = k.note
	}
	k.note = ""
	t.keep(&event)

	digest := mix(mix(t.digest^uint64(event.At)) ^ uint64(event.Code))
	for _, text := range [...]string{event.Actor, event.Verb, event.Key.Group, event.Key.Kind, event.Key.Namespace, event.Key.Name} {
		digest = hashString(digest, text)
	}
	t.digest = digest
	if k.options.OnEvent != nil {
		k.options.OnEvent(event)
	}
	return event.ID
}

func (t *Trace) keep(event *Event) {
	done := actionName{event.Actor, event.Verb, event.Key.Group, event.Key.Kind}
	shared := t.actions[done]
	if shared == nil {
		shared = &action{actionName: done}
		t.actions[done] = shared
	}
	// A drain gets the same refusal thousands of times, and one copy of it will do.
	if event.Note == shared.lastNote {
		event.Note = shared.lastNote
	}
	shared.lastNote = event.Note
	if t.length%traceBlock == 0 {
		t.blocks = append(t.blocks, new([traceBlock]entry))
	}
	t.blocks[t.length/traceBlock][t.length%traceBlock] = entry{shared, event.At, event.Cause, int32(event.Code), event.Key.Namespace, event.Key.Name, event.Note}
	t.length++
}

// Explain gives the note of the next event of this step, unless that has its
// own. It is for code whose events are recorded by a server that it calls.
func (k *Kernel) Explain(note string) { k.note = note }

// Cause is the event that the running task or timer is acting on.
func (k *Kernel) Cause() EventID { return k.cause }

// Because makes cause the cause of what the running code records, schedules
// and wakes from here on. It returns the cause that it replaced.
func (k *Kernel) Because(cause EventID) EventID {
	previous := k.cause
	k.cause = cause
	return previous
}

// Len is the number of events, and the ID of the last.
func (t *Trace) Len() int { return t.length }

// Event returns the event of that ID, which must be in the trace.
func (t *Trace) Event(id EventID) Event {
	e := &t.blocks[(id-1)/traceBlock][(id-1)%traceBlock]
	return Event{
		ID: id, Cause: e.cause, At: e.at, Actor: e.actor, Verb: e.verb,
		Key: Key{Group: e.group, Kind: e.kind, Namespace: e.namespace, Name: e.name}, Code: int(e.code), Note: e.note,
	}
}

// All yields the events in order.
func (t *Trace) All() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for id := EventID(1); int(id) <= t.length; id++ {
			if !yield(t.Event(id)) {
				return
			}
		}
	}
}

// Chain returns an event and all that led to it, oldest first.
func (t *Trace) Chain(id EventID) []Event {
	var chain []Event
	for id != 0 {
		event := t.Event(id)
		chain = append(chain, event)
		id = event.Cause
	}
	slices.Reverse(chain)
	return chain
}

// Digest identifies the run so far. It covers each event's time, actor, verb,
// key and status code.
func (t *Trace) Digest() string { return fmt.Sprintf("%016x", t.digest) }
