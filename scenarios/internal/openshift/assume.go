package openshift

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

// Assumed is what releases use and do not define.
type Assumed struct {
	Namespaces, Kinds []string
}

// DefineOwnKinds makes the cluster serve the kinds that drive an update.
func DefineOwnKinds(cluster admin.Cluster) error {
	for _, kind := range []schema.GroupVersionKind{api.ClusterVersionKind, api.ClusterOperatorKind, api.MachineConfigPoolKind} {
		if err := admin.Define(cluster, admin.OpenDefinition{Kind: kind.GroupKind(), Versions: []string{kind.Version}}); err != nil {
			return err
		}
	}
	return nil
}

// Assume creates the namespaces and kinds that a release uses and does not
// define, unless the cluster has them or an earlier release defines them.
//
// Partial lists those of the two kinds of definition that the cluster may have
// more of than it shows. These are also assumed where a release uses one before
// defining it, as the release that made the cluster will have defined it too.
func Assume(cluster admin.Cluster, releases []*payload.Release, partial ...schema.GroupKind) (Assumed, error) {
	var assumed Assumed
	var missing []admin.OpenDefinition
	namespaces, kinds := map[string]bool{"": true}, map[schema.GroupKind]bool{}
	for _, definition := range cluster.View().List(kube.CRDs, "") {
		kinds[admin.DefinedKind(definition.(*unstructured.Unstructured))] = true
	}
	learn := func(from *payload.Manifest) {
		switch kube.KindOf(from.Object) {
		case kube.Namespaces.GroupKind:
			namespaces[from.Key.Name] = true
		case kube.CRDs:
			kinds[admin.DefinedKind(from.Object)] = true
		}
	}
	for _, release := range releases {
		for _, each := range release.Manifests {
			if !slices.Contains(partial, kube.KindOf(each.Object)) {
				learn(each)
			}
		}
		for _, each := range release.Manifests {
			learn(each)
			if name := each.Key.Namespace; !namespaces[name] && !removes(each) && kube.Namespaces.Get(cluster.View(), "", name) == nil {
				if err := admin.CreateNamespace(cluster, name); err != nil {
					return assumed, fmt.Errorf("%s: %w", each.File, err)
				}
				assumed.Namespaces = append(assumed.Namespaces, name)
			}
			// No definition can have a group without a dot, so such a kind is a mistake.
			kind := each.Object.GroupVersionKind()
			if _, builtIn := manifest.ClusterScoped(kind.GroupKind()); !builtIn && !kinds[kind.GroupKind()] && strings.Contains(kind.Group, ".") {
				missing = withUse(missing, kind, each.Key.Namespace != "")
			}
		}
	}
	for _, definition := range missing {
		followLater(&definition, releases)
		if err := admin.Define(cluster, definition); err != nil {
			return assumed, fmt.Errorf("cannot assume the kind %s: %w", definition.Kind, err)
		}
		assumed.Kinds = append(assumed.Kinds, definition.Kind.String())
	}
	return assumed, nil
}

func withUse(definitions []admin.OpenDefinition, kind schema.GroupVersionKind, namespaced bool) []admin.OpenDefinition {
	at := slices.IndexFunc(definitions, func(definition admin.OpenDefinition) bool { return definition.Kind == kind.GroupKind() })
	if at < 0 {
		return append(definitions, admin.OpenDefinition{Kind: kind.GroupKind(), Versions: []string{kind.Version}, Namespaced: namespaced})
	}
	if !slices.Contains(definitions[at].Versions, kind.Version) {
		definitions[at].Versions = append(definitions[at].Versions, kind.Version)
	}
	return definitions
}

// followLater takes the name and scope from a release that does define the
// kind, since that definition could change neither.
func followLater(d *admin.OpenDefinition, releases []*payload.Release) {
	for _, release := range releases {
		for _, each := range release.Manifests {
			if each.Key.Kind == kube.CRDs.Kind && admin.DefinedKind(each.Object) == d.Kind {
				d.Plural, d.Namespaced = admin.Text(each.Object, "spec", "names", "plural"), admin.Text(each.Object, "spec", "scope") != "Cluster"
			}
		}
	}
}

func annotation(of *payload.Manifest, name string) string {
	return admin.Text(of.Object, "metadata", "annotations", name)
}

func removes(of *payload.Manifest) bool { return annotation(of, "release.openshift.io/delete") != "" }
