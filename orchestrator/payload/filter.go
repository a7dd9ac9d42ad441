package payload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Options describe the cluster that a release is loaded for. The zero value is
// an ordinary self-managed cluster.
type Options struct {
	// Profile selects the manifests annotated include.release.openshift.io/PROFILE.
	// The default is self-managed-high-availability. It has no effect on plain
	// manifests, nor on a payload in which no manifest names any profile.
	Profile string
	// FeatureSet is Default if empty.
	FeatureSet string
	// FeatureGates are the gates that are enabled.
	FeatureGates []string
	// Exclude drops the manifests annotated exclude.release.openshift.io/EXCLUDE.
	Exclude string
}

const (
	includePrefix          = "include.release.openshift.io/"
	excludePrefix          = "exclude.release.openshift.io/"
	featureSetAnnotation   = "release.openshift.io/feature-set"
	featureGateAnnotation  = "release.openshift.io/feature-gate"
	majorVersionAnnotation = "release.openshift.io/major-version"
)

var featureSets = []string{"Default", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade", "OKD"}

func (o Options) profile() string    { return cmp.Or(o.Profile, "self-managed-high-availability") }
func (o Options) featureSet() string { return cmp.Or(o.FeatureSet, "Default") }

func (o Options) check() error {
	if !slices.Contains(featureSets, o.featureSet()) {
		return fmt.Errorf("unknown feature set %q; use one of %s", o.FeatureSet, strings.Join(featureSets, ", "))
	}
	return nil
}

// namesProfile reports whether an object is of a payload that knows profiles.
func namesProfile(object *unstructured.Unstructured) bool {
	for name := range object.GetAnnotations() { // any order
		if strings.HasPrefix(name, includePrefix) {
			return true
		}
	}
	return false
}

func (o Options) inProfile(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[includePrefix+o.profile()] == "true"
}

// admits applies every load filter but the profile's.
func (o Options) admits(object *unstructured.Unstructured, version string) bool {
	annotations := object.GetAnnotations()
	sets, hasSets := annotations[featureSetAnnotation]
	gates := annotations[featureGateAnnotation]
	majors, hasMajors := annotations[majorVersionAnnotation]
	switch {
	case o.Exclude != "" && annotations[excludePrefix+o.Exclude] == "true":
		return false
	case hasSets && (gates != "" || !o.inFeatureSet(sets)):
		return false
	case hasMajors && !forMajor(object, majors, version):
		return false
	}
	for gate := range strings.SplitSeq(gates, ",") {
		name, negated := strings.CutPrefix(strings.TrimSpace(gate), "-")
		if name != "" && slices.Contains(o.FeatureGates, name) == negated {
			return false
		}
	}
	return true
}

func (o Options) inFeatureSet(list string) bool {
	names := strings.Split(list, ",")
	unknown := func(name string) bool { return !slices.Contains(featureSets, name) }
	return slices.Contains(names, o.featureSet()) && !slices.ContainsFunc(names, unknown)
}

func forMajor(object *unstructured.Unstructured, list, version string) bool {
	parsed, err := semver.Parse(version)
	if err != nil {
		// Plain manifests have no version to hold against the list.
		return true
	}
	if kind := object.GetKind(); kind != "CustomResourceDefinition" && kind != "FeatureGate" {
		return false
	}
	var wanted []uint64
	for entry := range strings.SplitSeq(list, ",") {
		digits, negated := strings.CutPrefix(strings.TrimSpace(entry), "-")
		major, err := strconv.ParseUint(digits, 10, 64)
		switch {
		case digits == "":
		case err != nil, negated && major == parsed.Major:
			return false
		case !negated:
			wanted = append(wanted, major)
		}
	}
	return len(wanted) == 0 || slices.Contains(wanted, parsed.Major)
}
