package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/format"
)

// chooseUpdater settles what applies the releases, and reads them in the form that it takes.
func (in *Input) chooseUpdater(s *format.Scenario, kustomize Kustomize) error {
	in.Updater = s.Updater
	in.Updater.Via = cmp.Or(in.Updater.Via, format.ViaOpenShift)
	if in.Updater.Via == format.DetectVia && meantForOpenShift(s) {
		in.Updater.Via = format.ViaOpenShift
	}
	if in.Updater.Via == format.ViaOpenShift {
		if !reflect.DeepEqual(in.Updater, format.Updater{Via: format.ViaOpenShift}) && len(s.Releases) > 0 {
			return errors.New("a namespace, release name, values, timeout, forced conflicts and pruning are for Helm and kubectl, and this update is OpenShift's")
		}
		return in.readReleases(s)
	}
	if err := in.readBundles(s, kustomize); err != nil {
		return err
	}
	if in.Updater.Via == format.DetectVia {
		in.Updater.Via = format.ViaKubectl
		if slices.ContainsFunc(in.Bundles, func(b *Bundle) bool { return b.Chart != "" || b.Rendered }) {
			in.Updater.Via = format.ViaHelm
		}
	}
	in.Updater.Values = slices.Clone(in.Updater.Values)
	for i, path := range in.Updater.Values {
		in.Updater.Values[i] = format.SourceOf(s).Path(path)
	}
	return nil
}

func meantForOpenShift(s *format.Scenario) bool {
	return len(s.Releases) == 0 || len(s.Defects) > 0 ||
		slices.ContainsFunc(s.Steps, func(step format.Step) bool { return step.Force || step.Overrides != nil }) ||
		slices.ContainsFunc(s.Releases, func(r format.Release) bool {
			return r.Path != "" && manifest.IsPayload(format.SourceOf(s).Path(r.Path))
		})
}

func (in *Input) readBundles(s *format.Scenario, kustomize Kustomize) error {
	inline := map[string]format.Release{}
	for i, spec := range s.Releases {
		var bundle Bundle
		var err error
		if path := format.SourceOf(s).Path(spec.Path); path == "-" && s.Cluster.Snapshot == "-" {
			return errors.New("standard input can hold the dump or a release, not both")
		} else if path != "" {
			read, unreadable := in.cache.bundles.get(path, func() (*Bundle, error) { return readBundle(path, kustomize) })
			if unreadable != nil {
				return unreadable
			}
			edits := newEditor(spec.Changes)
			bundle = read.edited(edits.edit)
			err = edits.finish()
		} else if spec, err = inheriting(spec, inline[spec.Base]); err == nil {
			inline[spec.Version], bundle = spec, inlineBundle(spec)
		}
		bundle.Name, bundle.Set = cmp.Or(spec.Version, spec.Path), s.Releases[i].Set
		if err == nil && bundle.Chart == "" && len(bundle.Documents) == 0 {
			err = fmt.Errorf("%s: the release is empty; it needs Kubernetes objects in .yaml, .yml or .json files", bundle.Name)
		}
		if err != nil {
			return format.SourceOf(s).ErrorAt(fmt.Sprintf("releases[%d]", i), err)
		}
		in.Bundles = append(in.Bundles, &bundle)
	}
	return nil
}

func inlineBundle(spec format.Release) (bundle Bundle) {
	files := format.OverlaidMap(spec.Files, map[string][]*unstructured.Unstructured{"objects": spec.Objects})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for _, object := range files[name] {
			bundle.Documents = append(bundle.Documents, Document{manifest.Document{File: name, Object: stamped(object, spec.Version)}, name})
		}
	}
	return bundle
}

// edited returns a copy with each manifest rewritten. A chart has none yet.
func (b Bundle) edited(rewrite rewrite) Bundle {
	documents := b.Documents
	b.Documents = nil
	for _, document := range documents {
		if document.Object = rewrite(document.Object); document.Object != nil {
			b.Documents = append(b.Documents, document)
		}
	}
	return b
}
