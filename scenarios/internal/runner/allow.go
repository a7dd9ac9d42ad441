package runner

import (
	"path"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/invariant"
)

// accept marks the findings that are allowed or known, and notes the entries that allow nothing.
func (r *run) accept(result *format.Result) {
	used := map[string]bool{}
	accept := func(findings []invariant.Finding, warning bool) {
		for i := range findings {
			finding := &findings[i]
			for _, entry := range r.scenario.Allow {
				if allows(entry, *finding) {
					finding.Allowed, used[entry] = true, true
				}
			}
			if !finding.Allowed && r.options.Known != nil && r.options.Known(*finding, warning) {
				finding.Known, finding.Allowed = true, true
			}
		}
	}
	accept(result.Violations, false)
	accept(result.Warnings, true)
	for _, entry := range r.scenario.Allow {
		if !used[entry] {
			result.UnusedAllow = append(result.UnusedAllow, entry)
		}
	}
}

// allows reports whether an entry, INVARIANT or INVARIANT=SUBJECT, accepts a finding. Both parts are globs.
func allows(entry string, finding invariant.Finding) bool {
	name, subject, _ := strings.Cut(entry, "=")
	return fitsGlob(name, finding.Invariant) && (subject == "" || fitsGlob(subject, finding.Subject))
}

// fitsGlob lets * match slashes too. A name always fits itself, whatever characters it has.
func fitsGlob(glob, name string) bool {
	fits, err := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return glob == name || fits && err == nil
}
