package reports

import (
	"io"

	"github.com/upsim/upsim/scenarios"
)

// Catalog lists what can be run, put back and checked.
//
// Deprecated: This is the command's own plumbing. It keeps working, and gains nothing.
type Catalog struct {
	// Scenarios are listed with their variants.
	Scenarios []*scenarios.Scenario
	// Defects and Invariants are listed with their summaries.
	Defects, Invariants []scenarios.Entry
}

// WriteJSON writes a document of kind Catalog.
func (c Catalog) WriteJSON(w io.Writer) error {
	type scenarioEntry struct {
		scenarios.Entry
		Variants []string `json:"variants"`
	}
	entries := make([]scenarioEntry, len(c.Scenarios))
	for i, scenario := range c.Scenarios {
		entries[i] = scenarioEntry{scenarios.Entry{Name: scenario.Name, Summary: scenario.Description, Report: scenario.Report}, scenario.VariantNames()}
	}
	return writeDocument(w, struct {
		header
		Scenarios  []scenarioEntry   `json:"scenarios"`
		Defects    []scenarios.Entry `json:"defects"`
		Invariants []scenarios.Entry `json:"invariants"`
	}{headerOf("Catalog"), entries, c.Defects, c.Invariants})
}

// WriteText writes a table of each.
func (c Catalog) WriteText(w io.Writer, options TextOptions) error {
	s := &screen{TextOptions: options}
	table := func(heading string, entries []scenarios.Entry) {
		rows := make([]row, len(entries))
		for i, entry := range entries {
			rows[i] = row{bold, []string{entry.Name, entry.Summary}}
		}
		s.table([]string{heading, "SUMMARY"}, rows)
	}
	var entries []scenarios.Entry
	for _, scenario := range c.Scenarios {
		entries = append(entries, scenarios.Entry{Name: scenario.Name, Summary: scenario.Description})
	}
	table("SCENARIO", entries)
	s.blank()
	table("DEFECT", c.Defects)
	s.blank()
	table("INVARIANT", c.Invariants)
	return s.flush(w)
}
