package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/sim"
)

// firstVersion is that of a cluster which names none.
const firstVersion = "1.0.0"

// input is what a resolved scenario names, read and edited.
type input struct {
	// releases are in the order of the scenario's.
	releases []*payload.Release
	// shared has the path of each release that is just as the cache holds it.
	shared   map[*payload.Release]string
	objects  []*unstructured.Unstructured
	snapshot *dump.Dump
	// unedited has the objects of the snapshot that the scenario changes, as they were.
	unedited map[sim.Key]kube.Object
	seams    seams.Seams
	installs memo[[]kube.Object]
}

func readInput(s *Scenario, cache *Cache) (*input, error) {
	in := &input{shared: map[*payload.Release]string{}}
	for _, object := range s.Cluster.Objects {
		in.objects = append(in.objects, manifest.Convert(object))
	}
	if path := s.Cluster.Snapshot; path != "" {
		if path != "-" {
			path = s.source.path(path)
		}
		var err error
		if in.snapshot, err = cache.dump(path); err != nil {
			return nil, err
		}
	}
	if err := in.readReleases(s, cache); err != nil {
		return nil, err
	}
	if len(s.Changes) > 0 {
		edits := newEditor(s.Changes)
		err := errors.Join(in.rewrite(edits.edit), in.editSnapshot(edits), edits.finish())
		if err != nil {
			return nil, s.source.errorAt("changes", err)
		}
	}
	return in, in.addDefects(s.Defects)
}

func (in *input) readReleases(s *Scenario, cache *Cache) error {
	version := in.importedVersion()
	inline := map[string]Release{}
	for i, spec := range s.Releases {
		var release *payload.Release
		var err error
		if spec.Path != "" {
			path := s.source.path(spec.Path)
			if release, err = cache.release(path); err != nil {
				return err
			}
			in.shared[release] = path
			release, err = editedRelease(release, spec)
		} else if spec, err = inheriting(spec, inline[spec.Base]); err == nil {
			inline[spec.Version] = spec
			release, err = inlineRelease(spec)
		}
		if err != nil {
			return s.source.errorAt(fmt.Sprintf("releases[%d]", i), err)
		}
		if release.Plain {
			release = versioned(release, spec.Version, version)
		}
		if slices.ContainsFunc(in.releases, func(other *payload.Release) bool { return other.Image == release.Image && other.Hash != release.Hash }) {
			return s.source.errorAt(fmt.Sprintf("releases[%d]", i),
				fmt.Errorf("two different releases have the version %s: give each its own", release.Version))
		}
		version = release.Version
		in.releases = append(in.releases, release)
	}
	return nil
}

// importedVersion is the version that the cluster has before any release.
func (in *input) importedVersion() string {
	if in.snapshot != nil {
		for _, object := range in.snapshot.Objects {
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

func editedRelease(release *payload.Release, spec Release) (*payload.Release, error) {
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
func inheriting(spec, base Release) (Release, error) {
	edits := newEditor(spec.Changes)
	result := Release{Version: spec.Version, Files: map[string][]*unstructured.Unstructured{}}
	files := overlaidMap(base.Files, spec.Files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		result.Files[name] = edits.editAll(files[name])
	}
	result.Objects = edits.editAll(overlaidObjects(base.Objects, spec.Objects))
	if len(result.Files) > 0 && len(result.Objects) > 0 {
		return result, errors.New("a release and its base must both have files, or both have objects")
	}
	return result, edits.finish()
}

func inlineRelease(spec Release) (*payload.Release, error) {
	stamp := func(object *unstructured.Unstructured) *unstructured.Unstructured {
		content, _ := withVersion(object.Object, spec.Version)
		return &unstructured.Unstructured{Object: content.(map[string]any)}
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

// rewrite edits the cluster's objects and every release.
func (in *input) rewrite(rewrite rewrite) error {
	in.objects = rewriteAll(in.objects, rewrite)
	for i, release := range in.releases {
		rewritten, err := release.Rewrite(rewrite)
		if err != nil {
			return err
		}
		in.releases[i] = rewritten
	}
	return nil
}

func (in *input) editSnapshot(edits *editor) error {
	if in.snapshot == nil {
		return nil
	}
	edited := *in.snapshot
	edited.Objects, in.unedited = nil, map[sim.Key]kube.Object{}
	for _, object := range in.snapshot.Objects {
		if edits.concerns(object) {
			in.unedited[kube.KeyOf(object)] = object
			content, err := convert.Object(object)
			if err != nil {
				return err
			}
			if content = edits.edit(content); content == nil {
				continue
			}
			object = content
		}
		edited.Objects = append(edited.Objects, object)
	}
	in.snapshot = &edited
	return nil
}

func (in *input) addDefects(names []string) error {
	for _, name := range names {
		defect, err := defects.Find(name)
		if err != nil {
			return err
		}
		if defect.Install != nil {
			defect.Install(&in.seams)
		}
		if defect.Rewrite == nil {
			continue
		}
		all := slices.Clone(in.objects)
		for _, release := range in.releases {
			for _, each := range release.Manifests {
				all = append(all, each.Object)
			}
		}
		if err := in.rewrite(func(object *unstructured.Unstructured) *unstructured.Unstructured { return defect.Rewrite(all, object) }); err != nil {
			return fmt.Errorf("defect %s: %w", name, err)
		}
	}
	return nil
}

// versionBeforeReleases is a version from which the first release is a patch update.
func (in *input) versionBeforeReleases() string {
	first, _ := semver.Parse(in.releases[0].Version)
	if first.Patch == 0 {
		return semver.Version{Major: first.Major, Minor: first.Minor, Pre: []semver.PRVersion{{IsNum: true}}}.String()
	}
	return semver.Version{Major: first.Major, Minor: first.Minor}.String()
}

// spinBudget is far more steps than the input could rightly need at one instant.
func (in *input) spinBudget() int {
	objects := len(in.objects)
	if in.snapshot != nil {
		objects += len(in.snapshot.Objects)
	}
	return 200_000 + 50*objects
}
