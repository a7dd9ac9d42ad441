package scenarios

import (
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// Entry describes a defect or an invariant.
type Entry struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Topic says what an invariant is about, in a word or two.
	Topic string `json:"topic,omitempty"`
	// Report names the public report of the bug, if there is one.
	Report string `json:"report,omitempty"`
}

// Defects lists the known bugs that a run can put back.
func Defects() []Entry {
	var entries []Entry
	for _, defect := range defects.All() {
		entries = append(entries, Entry{Name: defect.Name, Summary: defect.Summary, Report: defect.Report})
	}
	return entries
}

// Invariants lists the invariants that every run is judged by.
func Invariants() []Entry {
	var entries []Entry
	for _, each := range invariants.Catalog() {
		entries = append(entries, Entry{Name: each.Name, Summary: each.Summary, Topic: each.Topic})
	}
	return entries
}
