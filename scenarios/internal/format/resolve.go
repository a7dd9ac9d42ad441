package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
)

// Resolve returns one variant as a scenario of its own, with no variants. The
// empty name gives the scenario as it is without them.
func (s *Scenario) Resolve(variant string) (*Scenario, error) {
	resolved := *s
	resolved.Variants = nil
	if variant == "" {
		return &resolved, nil
	}
	at := slices.IndexFunc(s.Variants, func(v Variant) bool { return v.Name == variant })
	if at < 0 {
		return nil, s.source.ErrorAt("variants", fmt.Errorf("there is no variant %q; there are: %s",
			variant, cmp.Or(strings.Join(s.VariantNames(), ", "), "none")))
	}
	v := s.Variants[at]

	resolved.Description = cmp.Or(v.Description, s.Description)
	resolved.Defects = slices.Concat(s.Defects, v.Defects)
	resolved.Cluster = s.Cluster.overlaid(v.Cluster)
	resolved.Updater = OverlaidUpdater(s.Updater, v.Updater)
	resolved.Checks = slices.Concat(s.Checks, v.Checks)
	resolved.Floors = OverlaidMap(s.Floors, v.Floors)
	resolved.Allow = slices.Concat(s.Allow, v.Allow)
	resolved.Changes = slices.Concat(s.Changes, v.Changes)
	resolved.Expect = v.Expect
	if v.Steps != nil {
		resolved.Steps, resolved.stepsField = v.Steps, fmt.Sprintf("variants[%d].steps", at)
	}
	resolved.Releases = slices.Clone(s.Releases)
	for _, release := range v.Releases {
		if at := slices.IndexFunc(resolved.Releases, func(r Release) bool { return r.name() == release.name() }); at >= 0 {
			resolved.Releases[at] = resolved.Releases[at].overlaid(release)
		} else {
			resolved.Releases = append(resolved.Releases, release)
		}
	}
	return &resolved, nil
}

// VariantNames lists what to run of a scenario: its variants or, if it has
// none, the empty name.
func (s *Scenario) VariantNames() []string {
	if len(s.Variants) == 0 {
		return []string{""}
	}
	names := make([]string, len(s.Variants))
	for i, variant := range s.Variants {
		names[i] = variant.Name
	}
	return names
}

// StepField is the field of the file that holds a step of a resolved scenario.
func StepField(s *Scenario, index int) string {
	return fmt.Sprintf("%s[%d]", cmp.Or(s.stepsField, "steps"), index)
}

// name is what steps call the release.
func (r Release) name() string { return cmp.Or(r.Version, r.Path) }

func (r Release) overlaid(top Release) Release {
	r.Path, r.Base = cmp.Or(top.Path, r.Path), cmp.Or(top.Base, r.Base)
	r.Files = OverlaidMap(r.Files, top.Files)
	r.Objects = OverlaidObjects(r.Objects, top.Objects)
	r.Set = slices.Concat(r.Set, top.Set)
	r.Changes = slices.Concat(r.Changes, top.Changes)
	return r
}

func (c Cluster) overlaid(top Cluster) Cluster {
	if top.Pools != nil {
		c.Pools = top.Pools
	}
	c.Snapshot = cmp.Or(top.Snapshot, c.Snapshot)
	c.Objects = OverlaidObjects(c.Objects, top.Objects)
	c.Nodes = cmp.Or(top.Nodes, c.Nodes)
	c.MaxUnavailable = cmp.Or(top.MaxUnavailable, c.MaxUnavailable)
	c.Kubernetes = cmp.Or(top.Kubernetes, c.Kubernetes)
	c.MaxSurge = cmp.Or(top.MaxSurge, c.MaxSurge)
	c.DrainTimeout = cmp.Or(top.DrainTimeout, c.DrainTimeout)
	c.RetryAfterFaults = c.RetryAfterFaults || top.RetryAfterFaults
	c.CheckRules = c.CheckRules || top.CheckRules
	c.DrainUntilEmpty = c.DrainUntilEmpty || top.DrainUntilEmpty
	c.OverridesWarnOnPatch = c.OverridesWarnOnPatch || top.OverridesWarnOnPatch
	c.Timings = Timings{
		PodStart:        cmp.Or(top.Timings.PodStart, c.Timings.PodStart),
		PodStop:         cmp.Or(top.Timings.PodStop, c.Timings.PodStop),
		JobRun:          cmp.Or(top.Timings.JobRun, c.Timings.JobRun),
		VolumeAttach:    cmp.Or(top.Timings.VolumeAttach, c.Timings.VolumeAttach),
		Reboot:          cmp.Or(top.Timings.Reboot, c.Timings.Reboot),
		OperatorRollout: cmp.Or(top.Timings.OperatorRollout, c.Timings.OperatorRollout),
	}
	return c
}

// OverlaidMap returns base with the entries of top in place of its own.
func OverlaidMap[V any](base, top map[string]V) map[string]V {
	if len(top) == 0 {
		return base
	}
	merged := make(map[string]V, len(base)+len(top))
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}

// OverlaidObjects returns base with the objects of top in place of their namesakes, or added.
func OverlaidObjects(base, top []*unstructured.Unstructured) []*unstructured.Unstructured {
	merged := slices.Clone(base)
	for _, object := range top {
		at := slices.IndexFunc(base, func(other *unstructured.Unstructured) bool {
			return object != nil && other != nil && kube.KeyOf(other) == kube.KeyOf(object)
		})
		if at >= 0 {
			merged[at] = object
		} else {
			merged = append(merged, object)
		}
	}
	return merged
}

// ForProgram gives a scenario with no step one that updates the nodes, so that a program needs no release to be tried on.
func ForProgram(s *Scenario) *Scenario {
	if len(s.Steps)+len(s.Variants) == 0 {
		s = new(*s)
		s.Steps = []Step{{UpdateNodes: true}}
	}
	return s
}
