// Package input reads the releases and the dump that a scenario names, and makes
// its changes to them.
package input

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/sim"
)

// Input is what a resolved scenario names, read and edited.
type Input struct {
	// Updater is the scenario's, with its way settled and its paths resolved.
	Updater format.Updater
	// Releases, for OpenShift, or else Bundles are in the order of the scenario's releases.
	Releases []*payload.Release
	Bundles  []*Bundle
	Objects  []*unstructured.Unstructured
	Snapshot *dump.Dump
	// Unedited has the objects of the snapshot that the scenario changes, as they were.
	Unedited map[sim.Key]kube.Object
	Seams    seams.Seams
	cache    *Cache
}

// Read reads what a resolved scenario names.
func Read(s *format.Scenario, cache *Cache, kustomize Kustomize) (*Input, error) {
	in := &Input{cache: cache}
	for _, object := range s.Cluster.Objects {
		in.Objects = append(in.Objects, manifest.Convert(object))
	}
	if path := s.Cluster.Snapshot; path != "" {
		if path != "-" {
			path = format.SourceOf(s).Path(path)
		}
		var err error
		if in.Snapshot, err = cache.dump(path); err != nil {
			return nil, err
		}
	}
	if err := in.chooseUpdater(s, kustomize); err != nil {
		return nil, err
	}
	if len(s.Changes) > 0 {
		edits := newEditor(s.Changes)
		err := errors.Join(in.rewrite(edits.edit), in.editSnapshot(edits), edits.finish())
		if err != nil {
			return nil, format.SourceOf(s).ErrorAt("changes", err)
		}
	}
	return in, in.addDefects(s.Defects)
}

// rewrite edits the cluster's objects and every release.
func (in *Input) rewrite(rewrite rewrite) error {
	in.Objects = rewriteAll(in.Objects, rewrite)
	for i, bundle := range in.Bundles {
		in.Bundles[i] = new(bundle.edited(rewrite))
	}
	for i, release := range in.Releases {
		rewritten, err := release.Rewrite(rewrite)
		if err != nil {
			return err
		}
		in.Releases[i] = rewritten
	}
	return nil
}

func (in *Input) editSnapshot(edits *editor) error {
	if in.Snapshot == nil {
		return nil
	}
	edited := *in.Snapshot
	edited.Objects, in.Unedited = nil, map[sim.Key]kube.Object{}
	for _, object := range in.Snapshot.Objects {
		if edits.concerns(object) {
			in.Unedited[kube.KeyOf(object)] = object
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
	in.Snapshot = &edited
	return nil
}

func (in *Input) addDefects(names []string) error {
	for _, name := range names {
		defect, err := defects.Find(name)
		if err != nil {
			return err
		}
		if defect.Install != nil {
			defect.Install(&in.Seams)
		}
		if defect.Rewrite == nil {
			continue
		}
		all := slices.Clone(in.Objects)
		for _, release := range in.Releases {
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

// SpinBudget is far more steps than the input could rightly need at one instant.
func (in *Input) SpinBudget() int {
	objects := len(in.Objects)
	for _, bundle := range in.Bundles {
		objects += len(bundle.Documents)
	}
	if in.Snapshot != nil {
		objects += len(in.Snapshot.Objects)
	}
	return 200_000 + 50*objects
}

// StartDate is just after the snapshot was taken, so that nothing in it lies
// in the future. It is zero if there is none.
func (in *Input) StartDate() time.Time {
	var latest time.Time
	see := func(at metav1.Time) {
		if at.After(latest) {
			latest = at.Time
		}
	}
	if in.Snapshot == nil {
		return latest
	}
	for _, object := range in.Snapshot.Objects {
		see(object.GetCreationTimestamp())
		if pod, ok := object.(*corev1.Pod); ok {
			for _, condition := range pod.Status.Conditions {
				see(condition.LastTransitionTime)
			}
		}
	}
	if latest.IsZero() {
		return latest
	}
	return latest.UTC().Truncate(time.Second).Add(time.Second)
}
