package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Finding is what an invariant has to say.
type Finding struct {
	// Kind is the kind of warning. Empty means the invariant's name.
	Kind    string
	Warning bool
	Subject string
	// Topic keeps findings about one subject apart that would otherwise fold.
	Topic string
	// Since is when it began. Nil means now.
	Since                 *time.Duration
	Message, Advice, Node string
	Causes                []sim.EventID
	Edits                 []invariant.Edit
	Fields                []string
	Outage                *invariant.Outage
	// Unexplained is set on a hang for which the cluster shows no cause.
	Unexplained bool
	// Weight picks which of several repeats is told: the heaviest, or else the first.
	Weight time.Duration
}

// Entry is a finding and its repeats.
type Entry struct {
	Finding
	rank  int
	until time.Duration
	// count is how often it happened, and pending how many of those are not over.
	count, pending int
}

func (e *Entry) close(now time.Duration) {
	if e.pending > 0 {
		e.pending--
		e.until = now
	}
}

type entryKey struct {
	kind, subject, topic string
	warning              bool
}

// findings holds the findings of a run.
type findings struct {
	entries []*Entry
	byKey   map[entryKey]*Entry
}

func (b *findings) open(f Finding, rank int) *Entry {
	key := entryKey{f.Kind, f.Subject, f.Topic, f.Warning}
	found := b.byKey[key]
	if found == nil {
		if b.byKey == nil {
			b.byKey = map[entryKey]*Entry{}
		}
		found = &Entry{Finding: f, rank: rank, until: *f.Since}
		b.byKey[key] = found
		b.entries = append(b.entries, found)
	}
	if found.count++; f.Weight > found.Weight {
		found.Finding = f
	} else if f.Weight > 0 && found.count > 1 {
		// The interval stays that of the one that is told.
		return &Entry{}
	}
	found.pending++
	return found
}

func (b *findings) closeAll(now time.Duration) {
	for _, e := range b.entries {
		if e.pending > 0 {
			e.pending, e.until = 0, now
		}
	}
}

func (b *findings) render(trace *sim.Trace) (violations, warnings []invariant.Finding) {
	violations, warnings = []invariant.Finding{}, []invariant.Finding{}
	entries := slices.Clone(b.entries)
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Kind, b.Kind), cmp.Compare(*a.Since, *b.Since), cmp.Compare(a.Subject, b.Subject))
	})
	for _, e := range entries {
		if e.Warning {
			warnings = append(warnings, e.render(trace))
		} else {
			violations = append(violations, e.render(trace))
		}
	}
	return violations, warnings
}

func (e *Entry) render(trace *sim.Trace) invariant.Finding {
	f := invariant.Finding{
		Invariant: e.Kind, Subject: e.Subject, From: duration.Seconds(*e.Since), To: duration.Seconds(e.until),
		Message: scrubbed(e.Message), Node: e.Node, Advice: e.Advice, Events: merged(e.Causes), Fields: e.Fields, Outage: e.Outage,
	}
	if e.count > 1 && e.Weight > 0 {
		f.Message += fmt.Sprintf(" (the longest of %d times)", e.count)
	} else if e.count > 1 {
		f.Message += fmt.Sprintf(" (this happened %d times)", e.count)
	}
	for _, id := range f.Events {
		f.Cause = append(f.Cause, scrubbed(trace.Event(id).String()))
	}
	if len(e.Edits) > 0 {
		f.Fix = &invariant.Fix{Edits: slices.Clone(e.Edits)}
	}
	return f
}
