package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// The marks that Helm puts on the objects of a release.
const (
	managedBy        = "app.kubernetes.io/managed-by"
	releaseName      = "meta.helm.sh/release-name"
	releaseNamespace = "meta.helm.sh/release-namespace"
)

// identify settles the release's name and namespace. If a dump has its objects, they become its first revision.
func (t *Tool) identify(s *applied.Session, bundle *input.Bundle, loaded *chart.Chart) error {
	t.namespace = cmp.Or(t.settings.Namespace, bundle.Namespace, metav1.NamespaceDefault)
	t.history.SetNamespace(t.namespace)
	owned := map[string][]kube.Object{}
	if s.Dump != nil && !s.Installing {
		if err := s.Do(func() { owned = t.releasesIn(s.View) }); err != nil {
			return err
		}
	}
	t.name = cmp.Or(t.settings.Release, bundle.Release, likelyName(bundle, loaded, owned))
	if len(owned[t.name]) == 0 {
		return nil
	}
	found := &releasev1.Release{
		Name: t.name, Namespace: t.namespace, Version: 1, Chart: &chart.Chart{Metadata: loaded.Metadata},
		Info: &releasev1.Info{Status: common.StatusDeployed}, ApplyMethod: string(releasev1.ApplyMethodClientSideApply),
	}
	var manifests []applied.Manifest
	var unmanaged bool
	for _, object := range owned[t.name] {
		written, entry, err := writtenByHelm(object)
		if err != nil {
			return err
		}
		if unmanaged = unmanaged || entry.Manager == ""; entry.Operation == metav1.ManagedFieldsOperationApply {
			found.ApplyMethod = string(releasev1.ApplyMethodServerSideApply)
		}
		text, err := written.MarshalJSON()
		if err != nil {
			return err
		}
		found.Manifest += "---\n" + string(text) + "\n"
		manifests = append(manifests, applied.Manifest{Source: "the dump", Object: written})
	}
	t.versions[1] = applied.VersionOf(t.name, manifests)
	err := errors.Join(s.Found(t.versions[1], t.namespace, manifests), t.history.Create("sh.helm.release.v1."+t.name+".v1", found))
	if err == nil && unmanaged {
		err = s.Warn(invariants.Assumed, "Release/"+t.name, "the dump has no managedFields, so no field conflicts and none that the new release drops is removed: "+
			"take it with `upsim snapshot` or --show-managed-fields")
	}
	return err
}

// releasesIn groups the objects of the releases of the tool's namespace. A Deployment copies its marks to its ReplicaSets.
func (t *Tool) releasesIn(view kube.View) map[string][]kube.Object {
	owned := map[string][]kube.Object{}
	for _, object := range admin.AllObjects(view) {
		// The release's own namespace may have the marks only so that a chart could adopt it.
		if kube.KindOf(object) == kube.Namespaces.GroupKind && object.GetName() == t.namespace {
			continue
		}
		if marks := object.GetAnnotations(); marks[releaseNamespace] == t.namespace && metav1.GetControllerOfNoCopy(object) == nil {
			owned[marks[releaseName]] = append(owned[marks[releaseName]], object)
		}
	}
	return owned
}

// likelyName is the name of the only release of this chart in the dump, or else the one that the input suggests.
func likelyName(bundle *input.Bundle, loaded *chart.Chart, owned map[string][]kube.Object) string {
	for _, document := range bundle.Documents {
		for _, name := range slices.Sorted(maps.Keys(owned)) {
			if slices.ContainsFunc(owned[name], func(object kube.Object) bool {
				return object.GetName() == document.Object.GetName() && kube.KindOf(object) == kube.KindOf(document.Object)
			}) {
				return name
			}
		}
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(owned)) {
		labelled := slices.ContainsFunc(owned[name], func(object kube.Object) bool { return applied.ChartName(object) != "" })
		if slices.ContainsFunc(owned[name], func(object kube.Object) bool { return applied.ChartName(object) == loaded.Name() }) || !labelled && len(owned) == 1 {
			names = append(names, name)
		}
	}
	if len(names) == 1 && bundle.Chart != "" {
		return names[0]
	} else if bundle.Chart != "" {
		return loaded.Name()
	}
	return "release"
}

// writtenByHelm returns the part of an object that Helm owns, in the version that it last used.
func writtenByHelm(object kube.Object) (written *unstructured.Unstructured, entry metav1.ManagedFieldsEntry, err error) {
	whole, err := convert.Object(object)
	if err != nil {
		return nil, entry, err
	}
	written = &unstructured.Unstructured{Object: map[string]any{}}
	for _, each := range object.GetManagedFields() {
		var owned map[string]any
		if each.Manager == "helm" && each.Subresource == "" && each.FieldsV1 != nil && json.Unmarshal(each.FieldsV1.GetRawBytes(), &owned) == nil {
			entry = each
			written.Object, _ = extract(whole.Object, owned).(map[string]any)
		}
	}
	written = written.DeepCopy()
	written.SetAPIVersion(cmp.Or(entry.APIVersion, whole.GetAPIVersion()))
	written.SetKind(whole.GetKind())
	written.SetNamespace(whole.GetNamespace())
	written.SetName(whole.GetName())
	if label, has := whole.GetLabels()[applied.ChartLabel]; has && entry.Manager == "" {
		written.SetLabels(map[string]string{applied.ChartLabel: label})
	}
	return written, entry, nil
}

// extract returns the part of a value that a set of managed fields names. An empty set names all of it.
func extract(value any, owned map[string]any) any {
	if len(owned) == 0 {
		return value
	}
	below := func(key string) map[string]any {
		fields, _ := owned[key].(map[string]any)
		return fields
	}
	switch value := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for name, field := range value { // any order
			if below("f:"+name) != nil {
				part[name] = extract(field, below("f:"+name))
			}
		}
		return part
	case []any:
		part := []any{}
		for _, item := range value {
			for _, key := range slices.Sorted(maps.Keys(owned)) {
				if identifies(key, item) {
					part = append(part, extract(item, below(key)))
					break
				}
			}
		}
		return part
	}
	return value
}

// identifies reports whether a key of managed fields, k:{FIELDS} or v:VALUE, stands for an item of a list.
func identifies(key string, item any) bool {
	var named any
	if len(key) < 2 || utiljson.Unmarshal([]byte(key[2:]), &named) != nil {
		return false
	}
	keys, keyed := named.(map[string]any)
	fields, _ := item.(map[string]any)
	if !keyed || key[0] != 'k' {
		return fieldpath.Equal(named, item)
	}
	for name, value := range keys { // any order
		if !fieldpath.Equal(fields[name], value) {
			return false
		}
	}
	return true
}
