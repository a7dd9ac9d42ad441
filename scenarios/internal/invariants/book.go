package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// finding is what an invariant has to say.
type finding struct {
	// kind is the kind of warning. Empty means the invariant's name.
	kind    string
	warning bool
	subject string
	// topic keeps findings about one subject apart that would otherwise fold.
	topic string
	// since is when it began. Nil means now.
	since                 *time.Duration
	message, advice, node string
	causes                []sim.EventID
	edits                 []invariant.Edit
	// weight picks which of several repeats is told: the heaviest, or else the first.
	weight time.Duration
}

// entry is a finding and its repeats.
type entry struct {
	finding
	rank  int
	until time.Duration
	// count is how often it happened, and pending how many of those are not over.
	count, pending int
}

func (e *entry) close(now time.Duration) {
	if e.pending > 0 {
		e.pending--
		e.until = now
	}
}

type entryKey struct {
	kind, subject, topic string
	warning              bool
}

// book holds the findings of a run.
type book struct {
	entries []*entry
	byKey   map[entryKey]*entry
}

func (b *book) open(f finding, rank int) *entry {
	key := entryKey{f.kind, f.subject, f.topic, f.warning}
	found := b.byKey[key]
	if found == nil {
		if b.byKey == nil {
			b.byKey = map[entryKey]*entry{}
		}
		found = &entry{finding: f, rank: rank, until: *f.since}
		b.byKey[key] = found
		b.entries = append(b.entries, found)
	}
	if found.count++; f.weight > found.weight {
		found.finding = f
	} else if f.weight > 0 && found.count > 1 {
		// The interval stays that of the one that is told.
		return &entry{}
	}
	found.pending++
	return found
}

func (b *book) closeAll(now time.Duration) {
	for _, e := range b.entries {
		if e.pending > 0 {
			e.pending, e.until = 0, now
		}
	}
}

func (b *book) findings(trace *sim.Trace) (violations, warnings []invariant.Finding) {
	violations, warnings = []invariant.Finding{}, []invariant.Finding{}
	entries := slices.Clone(b.entries)
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.kind, b.kind), cmp.Compare(*a.since, *b.since), cmp.Compare(a.subject, b.subject))
	})
	for _, e := range entries {
		if e.warning {
			warnings = append(warnings, e.render(trace))
		} else {
			violations = append(violations, e.render(trace))
		}
	}
	return violations, warnings
}

func (e *entry) render(trace *sim.Trace) invariant.Finding {
	f := invariant.Finding{
		Invariant: e.kind, Subject: e.subject, From: seconds(*e.since), To: seconds(e.until),
		Message: scrubbed(e.message), Node: e.node, Advice: e.advice, Events: merged(e.causes),
	}
	if e.count > 1 && e.weight > 0 {
		f.Message += fmt.Sprintf(" (the longest of %d times)", e.count)
	} else if e.count > 1 {
		f.Message += fmt.Sprintf(" (this happened %d times)", e.count)
	}
	for _, id := range f.Events {
		f.Cause = append(f.Cause, scrubbed(trace.Event(id).String()))
	}
	if len(e.edits) > 0 {
		f.Fix = &invariant.Fix{Edits: slices.Clone(e.edits)}
	}
	return f
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Millisecond)/(100*time.Millisecond)) / 10
}
