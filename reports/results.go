package reports

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/upsim/upsim/internal/build"
	"github.com/upsim/upsim/scenarios"
)

// results is the JSON document of kind Results.
type results struct {
	APIVersion string              `json:"apiVersion"`
	Kind       string              `json:"kind"`
	Build      string              `json:"build"`
	Verdict    scenarios.Verdict   `json:"verdict"`
	Runs       []*scenarios.Result `json:"runs"`
}

// WriteJSON writes runs as a document of kind Results.
func WriteJSON(w io.Writer, runs []*scenarios.Result) error {
	return writeDocument(w, results{APIVersion: scenarios.APIVersion, Kind: "Results", Build: build.Version(), Verdict: Verdict(runs), Runs: runs})
}

// Verdict is the worst verdict of the runs.
func Verdict(runs []*scenarios.Result) scenarios.Verdict {
	for _, verdict := range []scenarios.Verdict{scenarios.Failed, scenarios.Inconclusive} {
		if slices.ContainsFunc(runs, func(run *scenarios.Result) bool { return run.Verdict == verdict }) {
			return verdict
		}
	}
	return scenarios.Passed
}

func writeDocument(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
