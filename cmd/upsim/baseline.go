package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// Outages differ from seed to seed, so one is worse only past both of these margins.
const (
	worseByFactor  = 1.5
	worseBySeconds = 60
)

// baseline is the findings of earlier results, which a run may have again.
type baseline struct {
	path  string
	runs  []*scenarios.Result
	known map[topic][]invariant.Finding
}

// topic is the same for a finding in any run of a variant.
type topic struct {
	variant, invariant, subject string
	warning                     bool
}

func topicsOf(run *scenarios.Result) iter.Seq2[topic, invariant.Finding] {
	return func(yield func(topic, invariant.Finding) bool) {
		for i, finding := range slices.Concat(run.Violations, run.Warnings) {
			if !yield(topic{run.Variant, finding.Invariant, finding.Subject, i >= len(run.Violations)}, finding) {
				return
			}
		}
	}
}

func (b *baseline) read() error {
	if b.path == "" {
		return nil
	}
	data, err := os.ReadFile(b.path)
	if err == nil {
		data, err = manifest.Text(b.path, data)
	}
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	var document struct {
		Kind string              `json:"kind"`
		Runs []*scenarios.Result `json:"runs"`
	}
	if err := json.Unmarshal(data, &document); err != nil || document.Kind != "Results" || slices.Contains(document.Runs, nil) {
		return fmt.Errorf("--baseline %s: that is not what `upsim run -o json` writes, or a report's results.json", b.path)
	}
	b.runs, b.known = document.Runs, map[topic][]invariant.Finding{}
	for _, run := range b.runs {
		for about, finding := range topicsOf(run) {
			b.known[about] = append(b.known[about], finding)
		}
	}
	return nil
}

// knownIn returns the option that accepts a finding which is no worse than the baseline's.
func (b *baseline) knownIn(variant string) func(invariant.Finding, bool) bool {
	return func(finding invariant.Finding, warning bool) bool {
		earlier := b.known[topic{variant, finding.Invariant, finding.Subject, false}]
		if warning {
			earlier = slices.Concat(earlier, b.known[topic{variant, finding.Invariant, finding.Subject, true}])
		}
		return slices.ContainsFunc(earlier, func(old invariant.Finding) bool { return !worse(finding, old) })
	}
}

func worse(finding, old invariant.Finding) bool {
	if slices.ContainsFunc(finding.Fields, func(field string) bool { return !slices.Contains(old.Fields, field) }) {
		return true
	}
	if finding.Outage == nil {
		return false
	}
	lasts, lasted := finding.To-finding.From, old.To-old.From
	return old.Outage != nil && finding.Outage.FewestReady < old.Outage.FewestReady || lasts > max(worseByFactor*lasted, lasted+worseBySeconds)
}

// gone returns the baseline's violations, of the variants that were run, which no run has.
func (b *baseline) gone(runs []*scenarios.Result) (gone []invariant.Finding) {
	seen, ran := map[topic]bool{}, map[string]bool{}
	for _, run := range runs {
		ran[run.Variant] = true
		for about := range topicsOf(run) {
			seen[about] = true
		}
	}
	for _, run := range b.runs {
		for about, finding := range topicsOf(run) {
			if !about.warning && ran[run.Variant] && !seen[about] {
				seen[about], gone = true, append(gone, finding)
			}
		}
	}
	return gone
}
