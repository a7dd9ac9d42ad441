package input

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/sim"
)

// firstVersion is that of a cluster which names none.
const firstVersion = "1.0.0"

func (in *Input) readReleases(s *format.Scenario) error {
	version := in.importedVersion()
	inline := map[string]format.Release{}
	for i, spec := range s.Releases {
		var release *payload.Release
		var err error
		if spec.Path != "" {
			path := format.SourceOf(s).Path(spec.Path)
			if release, err = in.cache.release(path, in.featureSet()); err != nil {
				return err
			}
			release, err = editedRelease(release, spec)
		} else if spec, err = inheriting(spec, inline[spec.Base]); err == nil {
			inline[spec.Version] = spec
			release, err = inlineRelease(spec)
		}
		if err != nil {
			return format.SourceOf(s).ErrorAt(fmt.Sprintf("releases[%d]", i), err)
		}
		if release.Plain {
			release = versioned(release, spec.Version, version)
		}
		if slices.ContainsFunc(in.Releases, func(other *payload.Release) bool { return other.Image == release.Image && other.Hash != release.Hash }) {
			return format.SourceOf(s).ErrorAt(fmt.Sprintf("releases[%d]", i),
				fmt.Errorf("two different releases have the version %s: give each its own", release.Version))
		}
		version = release.Version
		in.Releases = append(in.Releases, release)
	}
	return nil
}

// importedVersion is the version that the cluster has before any release.
func (in *Input) importedVersion() string {
	if in.Snapshot != nil {
		for _, object := range in.Snapshot.Objects {
			if version, ok := object.(*unstructured.Unstructured); ok && kube.KindOf(object) == api.ClusterVersionKind.GroupKind() {
				current, _, _ := unstructured.NestedString(version.Object, "status", "desired", "version")
				return current
			}
		}
	}
	return firstVersion
}

// versioned gives plain manifests a version: their own, or the patch after the previous.
func versioned(release *payload.Release, own, previous string) *payload.Release {
	copied := *release
	if copied.Version = own; own == "" {
		next, _ := semver.Parse(previous)
		copied.Version = semver.Version{Major: next.Major, Minor: next.Minor, Patch: next.Patch + 1}.String()
	}
	copied.Image = "upsim.example/manifests:" + copied.Version
	return &copied
}

func editedRelease(release *payload.Release, spec format.Release) (*payload.Release, error) {
	if !release.Plain && spec.Version != "" && spec.Version != release.Version {
		return nil, fmt.Errorf("%s holds version %s, not %s", spec.Path, release.Version, spec.Version)
	}
	if len(spec.Changes) == 0 {
		return release, nil
	}
	edits := newEditor(spec.Changes)
	release, err := release.Rewrite(edits.edit)
	return release, errors.Join(err, edits.finish())
}

// inheriting returns an inline release with its base's manifests and its changes made.
func inheriting(spec, base format.Release) (format.Release, error) {
	edits := newEditor(spec.Changes)
	result := format.Release{Version: spec.Version, Files: map[string][]*unstructured.Unstructured{}}
	files := format.OverlaidMap(base.Files, spec.Files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		result.Files[name] = edits.editAll(files[name])
	}
	result.Objects = edits.editAll(format.OverlaidObjects(base.Objects, spec.Objects))
	if len(result.Files) > 0 && len(result.Objects) > 0 {
		return result, errors.New("a release and its base must both have files, or both have objects")
	}
	return result, edits.finish()
}

func inlineRelease(spec format.Release) (*payload.Release, error) {
	stamp := func(object *unstructured.Unstructured) *unstructured.Unstructured {
		return stamped(object, spec.Version)
	}
	if len(spec.Objects) > 0 {
		return payload.New("", []payload.File{{Name: "objects", Objects: rewriteAll(spec.Objects, stamp)}})
	}
	var files []payload.File
	for _, name := range slices.Sorted(maps.Keys(spec.Files)) {
		files = append(files, payload.File{Name: name, Objects: rewriteAll(spec.Files[name], stamp)})
	}
	return payload.New(spec.Version, files)
}

func stamped(object *unstructured.Unstructured, version string) *unstructured.Unstructured {
	content, _ := withVersion(object.Object, version)
	return &unstructured.Unstructured{Object: content.(map[string]any)}
}

// featureSet is that of the dump's cluster, which chooses among a release's manifests.
func (in *Input) featureSet() (name string) {
	if in.Snapshot == nil {
		return ""
	}
	for _, object := range in.Snapshot.Objects {
		if gate, ok := object.(*unstructured.Unstructured); ok && kube.KeyOf(gate) == (sim.Key{Group: api.ClusterVersionKind.Group, Kind: "FeatureGate", Name: "cluster"}) {
			name, _, _ = unstructured.NestedString(gate.Object, "spec", "featureSet")
		}
	}
	if name == "LatencySensitive" { // an old one, which chooses nothing
		return ""
	}
	return name
}

// Release returns the release that a step names.
func (in *Input) Release(s *format.Scenario, name string) *payload.Release {
	return in.Releases[format.FindRelease(s, name)]
}
