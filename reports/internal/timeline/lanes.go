package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/sim"
)

const (
	// mostMarks keeps the page of a large cluster to a few megabytes.
	mostMarks = 30_000
	// repeatGap is the longest silence, in seconds, within one mark's repeats.
	repeatGap   = 120
	longestText = 700
)

// lanes keeps lanes in the order in which they were first asked for.
type lanes struct {
	all    []*Lane
	byName map[[2]string]*Lane
}

func (l *lanes) get(group Group, name string) *Lane {
	key := [2]string{string(group), name}
	if l.byName[key] == nil {
		lane := &Lane{Group: group, Name: name, open: map[string]*Span{}, repeats: map[string]*Mark{}}
		l.byName[key], l.all = lane, append(l.all, lane)
	}
	return l.byName[key]
}

// set says whether a state holds from now on. Another text begins another span.
func (l *Lane) set(at float64, state string, holds bool, text string) {
	span := l.open[state]
	if text = clipped(text, longestText); span != nil && holds && span.Text == text {
		return
	}
	if span != nil {
		span.To = at
		delete(l.open, state)
	}
	if !holds {
		return
	}
	// A text that changes faster than times are rounded needs no span of its own.
	if span == nil || span.From < at {
		span = &Span{From: at, State: state}
		l.Spans = append(l.Spans, span)
	}
	span.Text, l.open[state] = text, span
}

func (l *Lane) endAll(at float64) {
	for _, span := range l.open { // any order
		span.To = at
	}
	clear(l.open)
}

func (l *Lane) mark(event sim.Event, sign Sign, detail string) {
	at, text := seconds(event.At), clipped(describe(event)+detail, longestText)
	if last := l.repeats[text]; last != nil && at-max(last.At, last.Until) <= repeatGap {
		last.Repeats, last.Until = last.Repeats+1, at
		return
	}
	mark := &Mark{At: at, Sign: sign, Text: text}
	l.Marks, l.repeats[text] = append(l.Marks, mark), mark
}

// describe is an event in one line, without its time.
func describe(event sim.Event) string {
	event.Note = redact.Note(event)
	_, text, _ := strings.Cut(event.String(), " ")
	return text
}

func clipped(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// thin gives each lane the same allowance of marks, the largest that fits. A
// lane spends it first on what went wrong after the update began.
func (l *lanes) thin(start float64) {
	sizes := make([]int, len(l.all))
	for i, lane := range l.all {
		sizes[i] = len(lane.Marks)
	}
	slices.Sort(sizes)
	left, allowance := mostMarks, mostMarks
	for i, size := range sizes {
		if share := left / (len(sizes) - i); size > share {
			allowance = share
			break
		}
		left -= size
	}
	rank := func(mark *Mark) int {
		switch {
		case mark.At < start:
			return 2
		case mark.Sign == Failure || mark.Sign == Wait:
			return 0
		}
		return 1
	}
	for _, lane := range l.all {
		if len(lane.Marks) > allowance {
			slices.SortStableFunc(lane.Marks, func(a, b *Mark) int { return rank(a) - rank(b) })
			lane.Marks, lane.Omitted = lane.Marks[:allowance], len(lane.Marks)-allowance
		}
		slices.SortStableFunc(lane.Marks, func(a, b *Mark) int { return cmp.Compare(a.At, b.At) })
		slices.SortStableFunc(lane.Spans, func(a, b *Span) int { return cmp.Compare(a.From, b.From) })
		lane.open, lane.repeats = nil, nil
	}
}
