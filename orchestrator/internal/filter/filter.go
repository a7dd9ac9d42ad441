// Package filter decides which manifests of a release apply to a cluster, given
// its capabilities, feature gates and overrides.
package filter

import (
	"slices"
	"strings"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// Filter is the choices of one cluster.
type Filter struct {
	// Capabilities lists those that are enabled.
	Capabilities []string
	// FeatureGates lists those that are enabled. It is nil if the cluster does
	// not say, and then the choice made when the release was loaded stands.
	FeatureGates []string
	Overrides    []api.Override
}

// Equal reports whether two filters are made of the same choices.
func (f Filter) Equal(other Filter) bool {
	return slices.Equal(f.Capabilities, other.Capabilities) && slices.Equal(f.Overrides, other.Overrides) &&
		slices.Equal(f.FeatureGates, other.FeatureGates) && (f.FeatureGates == nil) == (other.FeatureGates == nil)
}

// Includes reports whether a manifest's capabilities and feature gates all hold.
func (f Filter) Includes(m *payload.Manifest) bool {
	for _, capability := range capabilitiesOf(m) {
		if !slices.Contains(f.Capabilities, capability) {
			return false
		}
	}
	if f.FeatureGates == nil {
		return true
	}
	gates, _ := Annotation(m, "release.openshift.io/feature-gate")
	for gate := range strings.SplitSeq(gates, ",") {
		name, negated := strings.CutPrefix(strings.TrimSpace(gate), "-")
		if name != "" && slices.Contains(f.FeatureGates, name) == negated {
			return false
		}
	}
	return true
}

// Overridden reports whether the first override that matches is unmanaged.
func (f Filter) Overridden(key sim.Key, matches func(api.Override, sim.Key) bool) bool {
	for _, override := range f.Overrides {
		if matches(override, key) {
			return override.Unmanaged
		}
	}
	return false
}

// OverrideMatches compares group, kind, name and any namespace.
func OverrideMatches(override api.Override, key sim.Key) bool {
	// OpenShift's documentation long showed an API version in place of the group.
	group, _, _ := strings.Cut(override.Group, "/")
	if group == "v1" {
		group = ""
	}
	return group == key.Group && override.Kind == key.Kind && override.Name == key.Name &&
		(key.Namespace == "" || override.Namespace == key.Namespace)
}

// Annotation reads one annotation of a manifest without copying the others.
func Annotation(m *payload.Manifest, name string) (value string, present bool) {
	metadata, _ := m.Object.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	value, present = annotations[name].(string)
	return value, present
}
