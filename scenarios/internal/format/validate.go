package format

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/scenarios/internal/expr"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

const mostNodes = 10_000

// Validate reports the first mistake that can be seen without running the
// scenario or reading the paths in it.
func (s *Scenario) Validate() error {
	v := &validator{source: s.source}
	v.variant("", Variant{
		Defects: s.Defects, Cluster: s.Cluster, Updater: s.Updater, Releases: s.Releases, Changes: s.Changes,
		Steps: s.Steps, Checks: s.Checks, Floors: s.Floors, Expect: s.Expect,
	})
	names := s.VariantNames()
	for i, variant := range s.Variants {
		field := fmt.Sprintf("variants[%d].", i)
		v.require(variant.Name != "" && slices.Index(names, variant.Name) == i, field+"name", "each variant needs a name of its own")
		v.variant(field, variant)
	}
	for _, name := range names {
		if resolved, err := s.Resolve(name); err == nil {
			v.references(resolved)
		}
	}
	return v.err
}

// validator keeps the first error that it is told of.
type validator struct {
	source Source
	err    error
}

func (v *validator) check(field string, err error) {
	if v.err == nil && err != nil {
		v.err = v.source.ErrorAt(field, err)
	}
}

func (v *validator) require(holds bool, field, problem string) {
	if !holds {
		v.check(field, errors.New(problem))
	}
}

// variant checks the fields that a scenario and a variant have in common.
func (v *validator) variant(prefix string, variant Variant) {
	at := func(field string, index int) string { return fmt.Sprintf("%s%s[%d]", prefix, field, index) }
	for i, name := range variant.Defects {
		_, err := defects.Find(name)
		v.check(at("defects", i), err)
	}
	v.cluster(prefix+"cluster", variant.Cluster)
	v.updater(prefix+"updater", variant.Updater)
	for i, release := range variant.Releases {
		v.release(at("releases", i), release)
		first := slices.IndexFunc(variant.Releases, func(other Release) bool { return other.name() == release.name() })
		v.require(first == i, at("releases", i), "there is already a release "+release.name())
	}
	v.changes(prefix+"changes", variant.Changes)
	for i, step := range variant.Steps {
		v.step(at("steps", i), step)
	}
	for i, check := range variant.Checks {
		v.require(check.Name != "", at("checks", i), "a check needs a name")
		v.require(countSet(check.Always != "", check.Eventually != "", check.AtEnd != "") == 1,
			at("checks", i), "a check needs exactly one of always, eventually and atEnd")
		v.condition(at("checks", i)+".always", check.Always)
		v.condition(at("checks", i)+".eventually", check.Eventually)
		v.condition(at("checks", i)+".atEnd", check.AtEnd)
	}
	for _, subject := range slices.Sorted(maps.Keys(variant.Floors)) {
		v.require(variant.Floors[subject] >= 0, prefix+"floors", "the floor of "+subject+" is negative")
		if subject != "*" {
			v.subject(prefix+"floors", subject)
		}
	}
	outcomes := []invariant.Outcome{"", invariant.Completed, invariant.Blocked, invariant.Stuck, invariant.Crashed}
	v.require(slices.Contains(outcomes, variant.Expect.Outcome), prefix+"expect.outcome", "must be Completed, Blocked, Stuck or Crashed")
}

func (v *validator) cluster(field string, cluster Cluster) {
	nodes := 0
	for i, pool := range cluster.Pools {
		at := fmt.Sprintf("%s.pools[%d]", field, i)
		v.require(len(validation.IsDNS1123Label(pool.Name)) == 0, at+".name", "must be lower-case letters, digits and hyphens")
		v.require(slices.IndexFunc(cluster.Pools, func(other Pool) bool { return other.Name == pool.Name }) == i,
			at+".name", "there is already a pool "+pool.Name)
		nodes += min(pool.Nodes, mostNodes+1)
		v.require(pool.Nodes >= 1, at+".nodes", "must be at least 1")
		v.require(nodes <= mostNodes, at+".nodes", "the cluster is past the limit of 10,000 nodes")
		v.require(pool.Pods >= 0, at+".pods", "must not be negative")
		v.pace(at, pool.MaxSurge, pool.MaxUnavailable)
	}
	v.objects(field+".objects", cluster.Objects)
	v.nodes(field, cluster)
}

func (v *validator) release(field string, release Release) {
	v.require(release.name() != "", field, "a release needs a version or a path")
	if release.Version != "" {
		_, err := semver.Parse(release.Version)
		v.require(err == nil, field+".version", fmt.Sprintf("%q is not a semantic version such as 4.7.0", release.Version))
	}
	v.require(countSet(release.Path != "", len(release.Files) > 0, len(release.Objects) > 0) <= 1, field, "a release has only one of path, files and objects")
	v.require(release.Path == "" || release.Base == "", field+".base", "a release at a path has no base")
	for _, name := range slices.Sorted(maps.Keys(release.Files)) {
		v.objects(fmt.Sprintf("%s.files[%q]", field, name), release.Files[name])
	}
	v.objects(field+".objects", release.Objects)
	v.changes(field+".changes", release.Changes)
}

func (v *validator) objects(field string, objects []*unstructured.Unstructured) {
	for i, object := range objects {
		if object == nil || object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
			v.require(false, fmt.Sprintf("%s[%d]", field, i), "an object needs an apiVersion, a kind and a metadata.name")
		}
	}
}

func (v *validator) changes(field string, changes []Change) {
	for i, change := range changes {
		at := fmt.Sprintf("%s[%d]", field, i)
		v.subject(at+".object", change.Object)
		v.require(countSet(len(change.Patch) > 0, change.Remove) == 1, at, "a change needs exactly one of patch and remove")
	}
}

func (v *validator) subject(field, subject string) {
	_, err := ParseSubject(subject)
	v.check(field, err)
}

func (v *validator) condition(field, source string) {
	if source != "" {
		_, err := expr.Compile(source)
		v.check(field, err)
	}
}

// references checks what ties the parts of a resolved scenario together.
func (v *validator) references(s *Scenario) {
	v.require(len(s.Steps) > 0, "steps", "there is nothing to do: add an install, update or updateNodes step")
	written := s.Cluster.Snapshot == "" && !slices.ContainsFunc(s.Releases, func(release Release) bool { return release.Path != "" })
	v.require(written || !s.Cluster.CheckRules, "cluster.checkRules", "the rules know only what the fuzzer generates, so they take no dump and no release at a path")
	for i, release := range s.Releases {
		inherits := slices.ContainsFunc(s.Releases[:i], func(base Release) bool { return base.Version == release.Base && base.Path == "" })
		if release.Base != "" && !inherits {
			v.require(false, fmt.Sprintf("releases[%d].base", i), "no earlier inline release has the version "+release.Base)
		}
	}
	begun := false
	for i, step := range s.Steps {
		if name := step.Install + step.Update; name != "" && FindRelease(s, name) < 0 {
			v.require(false, StepField(s, i), "no release has the version or path "+name)
		}
		if step.Install != "" && begun {
			v.require(false, StepField(s, i), "a release is installed once, before any update")
		}
		begun = begun || step.Install != "" || Updates(step)
	}
}

// FindRelease returns the index of the release of that version or path, or -1.
func FindRelease(s *Scenario, name string) int {
	return slices.IndexFunc(s.Releases, func(release Release) bool { return release.Version == name || release.Path == name })
}

// ParseSubject reads Kind/namespace/name or Kind/name. The key has no group.
func ParseSubject(subject string) (sim.Key, error) {
	switch parts := strings.Split(subject, "/"); {
	case slices.Contains(parts, ""):
	case len(parts) == 2:
		return sim.Key{Kind: parts[0], Name: parts[1]}, nil
	case len(parts) == 3:
		return sim.Key{Kind: parts[0], Namespace: parts[1], Name: parts[2]}, nil
	}
	return sim.Key{}, fmt.Errorf("%q does not name an object: write Kind/namespace/name, or Kind/name", subject)
}

func countSet(flags ...bool) int {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count
}
