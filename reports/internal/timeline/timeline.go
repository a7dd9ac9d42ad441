// Package timeline turns the requests and the trace of a run into the rows that
// the page draws. What it gives holds no Secret's data and no variable's value.
package timeline

import (
	"time"

	"github.com/upsim/upsim/sim"
)

// Timeline is one run. Its times are the run's virtual seconds.
type Timeline struct {
	Lanes []*Lane `json:"lanes"`
	// Steps has the events that findings name as their causes.
	Steps map[sim.EventID]Step `json:"steps,omitempty"`
}

// Group is a section of the timeline.
type Group string

// The groups.
const (
	Faults    Group = "faults"
	Version   Group = "version"
	Levels    Group = "levels"
	Operators Group = "operators"
	Nodes     Group = "nodes"
	Workloads Group = "workloads"
	Actors    Group = "actors"
)

// Lane is one row.
type Lane struct {
	Group Group `json:"group"`
	// Name is Kind/namespace/name where the lane is about an object.
	Name  string  `json:"name"`
	Spans []*Span `json:"spans,omitempty"`
	Marks []*Mark `json:"marks,omitempty"`
	// Counts has a workload's time, ready pods and wanted pods at each change.
	Counts [][3]float64 `json:"counts,omitempty"`
	// Omitted counts the marks that there was no room for.
	Omitted int `json:"omitted,omitempty"`

	open map[string]*Span
	// repeats has the last mark that had each text.
	repeats map[string]*Mark
}

// Span is a state that lasted.
type Span struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	State string  `json:"state"`
	Text  string  `json:"text,omitempty"`
}

// Sign is how a mark is drawn.
type Sign string

// The signs.
const (
	Write    Sign = "write"
	Eviction Sign = "eviction"
	Wait     Sign = "wait"
	Failure  Sign = "failure"
	Notice   Sign = "notice"
)

// Mark is an event, and its repeats.
type Mark struct {
	At      float64 `json:"at"`
	Sign    Sign    `json:"sign"`
	Text    string  `json:"text"`
	Repeats int     `json:"repeats,omitempty"`
	// Until is the time of the last repeat.
	Until float64 `json:"until,omitempty"`
}

// Step is a link in a finding's chain of causes.
type Step struct {
	At    float64 `json:"at"`
	Actor string  `json:"actor"`
	Verb  string  `json:"verb"`
	Key   string  `json:"key,omitempty"`
	Code  int     `json:"code,omitempty"`
	Note  string  `json:"note,omitempty"`
	// Lane names the lane that the event belongs on.
	Lane  string `json:"lane,omitempty"`
	Diffs []Diff `json:"diffs,omitempty"`
}

// Effect is what a write did to an object.
type Effect string

// The effects. The fields of the last two are those that were sent.
const (
	Created   Effect = "created"
	Changed   Effect = "changed"
	Removed   Effect = "removed"
	Refused   Effect = "refused"
	Unchanged Effect = "unchanged"
)

// Diff is what a write did to one object.
type Diff struct {
	Object string  `json:"object"`
	Effect Effect  `json:"effect"`
	Fields []Field `json:"fields,omitempty"`
	// Omitted counts the fields that there was no room for.
	Omitted int `json:"omitted,omitempty"`
}

// Field is one difference. A side that lacks the field is empty.
type Field struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// seconds rounds as results do, so that a finding lines up with its causes.
func seconds(at time.Duration) float64 {
	return float64(at.Round(100*time.Millisecond)/(100*time.Millisecond)) / 10
}
