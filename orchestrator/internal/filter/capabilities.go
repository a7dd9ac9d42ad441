package filter

import (
	"slices"
	"strings"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// baselines are OpenShift's named capability sets. Each adds to the one before.
var baselines = []struct {
	name string
	adds []string
}{
	{"None", nil},
	{"v4.11", []string{"baremetal", "MachineAPI", "marketplace", "openshift-samples"}},
	{"v4.12", []string{"Console", "CSISnapshot", "Insights", "Storage"}},
	{"v4.13", []string{"NodeTuning"}},
	{"v4.14", []string{"Build", "DeploymentConfig", "ImageRegistry"}},
	{"v4.15", []string{"CloudCredential", "OperatorLifecycleManager"}},
	{"v4.16", []string{"CloudControllerManager", "Ingress"}},
	{"v4.17", nil},
	{"v4.18", []string{"OperatorLifecycleManagerV1"}},
}

// Enable adds the known capabilities that the spec asks for. None is ever disabled.
func Enable(have api.CapabilitiesStatus, spec *api.CapabilitiesSpec) api.CapabilitiesStatus {
	wanted := have.KnownCapabilities
	if spec != nil {
		wanted = slices.Concat(baseline(spec.BaselineCapabilitySet, have.KnownCapabilities), spec.AdditionalEnabledCapabilities)
	}
	for _, name := range wanted {
		if slices.Contains(have.KnownCapabilities, name) {
			have.EnabledCapabilities = with(have.EnabledCapabilities, name)
		}
	}
	return have
}

func baseline(name string, known []string) []string {
	var set []string
	for _, baseline := range baselines {
		if set = append(set, baseline.adds...); baseline.name == name {
			return set
		}
	}
	return known
}

// Adopt adds the capabilities that a release uses to those known, and enables
// each that claims an object which the previous release, if any, managed.
func Adopt(have api.CapabilitiesStatus, previous, next *payload.Release) api.CapabilitiesStatus {
	managed := map[sim.Key]bool{}
	if previous != nil {
		for _, m := range previous.Manifests {
			managed[m.Key] = !slices.ContainsFunc(capabilitiesOf(m), func(name string) bool { return !slices.Contains(have.EnabledCapabilities, name) })
		}
	}
	for _, m := range next.Manifests {
		for _, name := range capabilitiesOf(m) {
			have.KnownCapabilities = with(have.KnownCapabilities, name)
			if managed[m.Key] {
				have.EnabledCapabilities = with(have.EnabledCapabilities, name)
			}
		}
	}
	return have
}

func capabilitiesOf(m *payload.Manifest) []string {
	if names, _ := Annotation(m, "capability.openshift.io/name"); names != "" {
		return strings.Split(names, "+")
	}
	return nil
}

// with returns a set that has name, and does not change the one given.
func with(set []string, name string) []string {
	if slices.Contains(set, name) {
		return set
	}
	set = append(slices.Clip(set), name)
	slices.Sort(set)
	return set
}
