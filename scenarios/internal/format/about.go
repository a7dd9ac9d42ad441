package format

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// About is what a scenario says of itself, and of the variant that was run.
type About struct {
	Description string `json:"description,omitempty"`
	// Report names the public bug report that the scenario replays.
	Report string `json:"report,omitempty"`
	// Variant is the variant's own description, and Changes says how it differs from the scenario.
	Variant string   `json:"variant,omitempty"`
	Changes []string `json:"changes,omitempty"`
}

// Describe names the objects that a variant changes, and quotes nothing from them.
func Describe(s *Scenario, variant string, summaryOf func(defect string) string) About {
	about := About{Description: s.Description, Report: s.Report}
	at := slices.IndexFunc(s.Variants, func(v Variant) bool { return v.Name == variant })
	if at < 0 {
		return about
	}
	v := s.Variants[at]
	about.Variant = v.Description
	add := func(words string, arguments ...any) {
		about.Changes = append(about.Changes, fmt.Sprintf(words, arguments...))
	}
	edits := func(changes []Change, where string) {
		for _, change := range changes {
			if change.Remove {
				add("removes %s%s", change.Object, where)
			} else {
				add("patches %s%s", change.Object, where)
			}
		}
	}
	for _, defect := range v.Defects {
		add("puts back the bug %s: %s", defect, strings.TrimSuffix(summaryOf(defect), "."))
	}
	for _, object := range v.Cluster.Objects {
		add("adds %s %s to the cluster", object.GetKind(), object.GetName())
	}
	v.Cluster.Objects = nil
	var settings map[string]json.RawMessage
	if data, err := json.Marshal(v.Cluster); err == nil && json.Unmarshal(data, &settings) == nil {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			add("sets the cluster's %s to %s", name, settings[name])
		}
	}
	for _, release := range v.Releases {
		where := " in release " + release.name()
		if edits(release.Changes, where); len(release.Changes) == 0 || len(release.Files)+len(release.Objects) > 0 {
			add("has other manifests%s", where)
		}
	}
	edits(v.Changes, "")
	if v.Steps != nil {
		add("takes steps of its own")
	}
	for _, workload := range slices.Sorted(maps.Keys(v.Floors)) {
		add("sets the floor of %s to %d", workload, v.Floors[workload])
	}
	for _, entry := range v.Allow {
		add("allows %s", entry)
	}
	return about
}
