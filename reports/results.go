package reports

import (
	"cmp"
	"io"
	"slices"

	"github.com/upsim/upsim/internal/build"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// Results are runs that are reported together. Runs of one scenario and variant
// are summed up as its seeds.
type Results struct {
	// Runs are reported in this order.
	Runs []*scenarios.Result

	// Gone has the violations of a baseline that none of the runs has.
	Gone []invariant.Finding
	// build made the runs. It is empty for this build.
	build string
	// recordings has the runs that the page can draw.
	recordings map[*scenarios.Result]*recording
}

// resultsDocument is the JSON document of kind Results.
type resultsDocument struct {
	header
	Build   string              `json:"build"`
	Verdict scenarios.Verdict   `json:"verdict"`
	Runs    []*scenarios.Result `json:"runs"`
	Gone    []invariant.Finding `json:"gone,omitempty"`
}

// Verdict is the worst verdict of the runs.
func (r *Results) Verdict() scenarios.Verdict { return worstVerdict(r.Runs) }

// WriteJSON writes a document of kind Results.
func (r *Results) WriteJSON(w io.Writer) error {
	if len(r.Runs) == 0 {
		return errNoRuns
	}
	document := resultsDocument{header: headerOf("Results"), Build: r.builtBy(), Verdict: r.Verdict(), Gone: r.Gone, Runs: make([]*scenarios.Result, len(r.Runs))}
	for i, run := range r.Runs {
		document.Runs[i] = shown(run)
	}
	return writeDocument(w, document)
}

func (r *Results) builtBy() string { return cmp.Or(r.build, build.Version()) }

// shown is a run as it may be shown. Its reason and its findings have the
// cluster's own words, which can quote an object that was refused.
func shown(run *scenarios.Result) *scenarios.Result {
	copied := *run
	copied.Reason = redact.Message(run.Reason)
	copied.Violations, copied.Warnings = mapped(run.Violations, shownFinding), mapped(run.Warnings, shownFinding)
	return &copied
}

func shownFinding(finding invariant.Finding) invariant.Finding {
	finding.Message, finding.Cause = redact.Message(finding.Message), mapped(finding.Cause, redact.Message)
	return finding
}

func mapped[V any](values []V, change func(V) V) []V {
	changed := make([]V, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}

func worstVerdict(runs []*scenarios.Result) scenarios.Verdict {
	for _, verdict := range []scenarios.Verdict{scenarios.Failed, scenarios.Inconclusive} {
		if slices.ContainsFunc(runs, func(run *scenarios.Result) bool { return run.Verdict == verdict }) {
			return verdict
		}
	}
	return scenarios.Passed
}
