package applied

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// Manifest is one object that a tool applies.
type Manifest struct {
	Source string
	Object *unstructured.Unstructured
	// Hook is set for one that does not stay a part of the release.
	Hook bool
}

// release is what a tool has rendered.
type release struct {
	version string
	// keys are in the order of the manifests, which are without hooks.
	keys      []sim.Key
	manifests map[sim.Key]Manifest
	// partial is set if the manifests were pieced together from a dump.
	partial bool
	fresh   *freshInstall
}

// Takes says which release the tool is about to apply, in a namespace. It must be
// called before the first write.
func (s *Session) Takes(version, namespace string, manifests []Manifest) (err error) {
	killed := s.Do(func() {
		u := s.updater
		next := u.newRelease(version, namespace, manifests)
		if !s.Retried || u.previous == nil {
			u.previous = u.current
		}
		if u.current = next; s.Installing {
			u.first = next
		} else {
			u.checkForSecondCopy(next)
		}
		u.noteCustomResources(next)
		err = u.assume(namespace, manifests, s.Installing)
	})
	return cmp.Or(killed, err)
}

// Found says which release a dump's cluster runs, as far as the dump shows.
func (s *Session) Found(version, namespace string, manifests []Manifest) error {
	return s.Do(func() {
		u := s.updater
		u.first = u.newRelease(version, namespace, manifests)
		u.first.partial, u.current = true, u.first
	})
}

func (u *Updater) newRelease(version, namespace string, manifests []Manifest) *release {
	r := &release{version: version, manifests: map[sim.Key]Manifest{}}
	scopes := u.scopes(manifests)
	for _, m := range manifests {
		key := keyOf(m.Object, namespace, scopes)
		if _, repeated := r.manifests[key]; !m.Hook && !repeated {
			r.keys = append(r.keys, key)
		}
		if !m.Hook {
			r.manifests[key] = m
		}
	}
	return r
}

// scopes says of each custom kind, in the cluster or among manifests, whether it is cluster-scoped.
func (u *Updater) scopes(manifests []Manifest) map[schema.GroupKind]bool {
	definitions := u.view.List(kube.CRDs, "")
	for _, m := range manifests {
		if kube.KindOf(m.Object) == kube.CRDs {
			definitions = append(definitions, m.Object)
		}
	}
	scopes := map[schema.GroupKind]bool{}
	for _, object := range definitions {
		definition := object.(*unstructured.Unstructured)
		scopes[admin.DefinedKind(definition)] = admin.Text(definition, "spec", "scope") == "Cluster"
	}
	return scopes
}

// keyOf is the key that the store will have for a manifest.
func keyOf(object *unstructured.Unstructured, namespace string, scopes map[schema.GroupKind]bool) sim.Key {
	kind := manifest.Current(object.GroupVersionKind()).GroupKind()
	key := sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: cmp.Or(object.GetNamespace(), namespace), Name: object.GetName()}
	if clusterScoped, _ := manifest.ClusterScoped(kind); clusterScoped || scopes[kind] {
		key.Namespace = ""
	}
	return key
}

// ManifestsOf returns a bundle's documents.
func ManifestsOf(bundle *input.Bundle) []Manifest {
	manifests := make([]Manifest, len(bundle.Documents))
	for i, document := range bundle.Documents {
		manifests[i] = Manifest{Source: document.Source, Object: document.Object}
	}
	return manifests
}

// ChartLabel is where a chart's objects usually give its name and version.
const ChartLabel = "helm.sh/chart"

// VersionOf names manifests by the version that most of them are labelled with, or else by their file or version.
func VersionOf(name string, manifests []Manifest) string {
	for _, label := range []string{ChartLabel, "app.kubernetes.io/version"} {
		best, counts := "", map[string]int{}
		for _, m := range manifests {
			if value := m.Object.GetLabels()[label]; value != "" {
				if counts[value]++; counts[value] > counts[best] {
					best = value
				}
			}
		}
		if best != "" {
			return best
		}
	}
	if name == "-" {
		return "standard input"
	}
	return filepath.Base(name)
}

// noteCustomResources states the gap behind each custom kind.
func (u *Updater) noteCustomResources(r *release) {
	for _, key := range r.keys {
		if _, builtIn := manifest.ClusterScoped(invariants.KindOf(key)); !builtIn && strings.Contains(key.Group, ".") {
			u.warnOnce(invariants.NotModelled, key.Kind, "no operator runs for this kind: what one would make of its objects is not rehearsed")
		}
	}
}

// checkForSecondCopy catches an update of a dump that meets nothing of its release,
// which the dump has in another namespace or under another name.
func (u *Updater) checkForSecondCopy(next *release) {
	if u.previous != nil || u.Input.Snapshot == nil {
		return
	}
	var elsewhere []string
	for _, key := range next.keys {
		kind, chart := invariants.KindOf(key), ChartName(next.manifests[key].Object)
		if !slices.Contains(invariants.WorkloadKinds, kind) && kind != kube.Services.GroupKind {
			continue
		}
		if u.view.Get(kind, key.Namespace, key.Name) != nil {
			return
		}
		for _, other := range u.view.List(kind, "") {
			if other.GetName() == key.Name || chart != "" && ChartName(other) == chart {
				elsewhere = invariants.With(elsewhere, kube.KeyOf(other).String())
			}
		}
	}
	if subject := "Release/" + next.version; len(elsewhere) > 0 {
		u.warnOnce(invariants.NotChecked, subject, "this installs a second copy, and updates nothing: the dump has "+invariants.Listed(elsewhere)+
			". Give the namespace and the release name that those have")
	} else if slices.ContainsFunc(next.keys, func(key sim.Key) bool { return slices.Contains(invariants.WorkloadKinds, invariants.KindOf(key)) }) {
		u.warnOnce(invariants.Assumed, subject, "the dump has none of its workloads, so this is a first install")
	}
}

var chartVersion = regexp.MustCompile(`-v?\d+\.\d+.*$`)

// ChartName is the chart that an object's label names, if any.
func ChartName(object kube.Object) string {
	return chartVersion.ReplaceAllString(object.GetLabels()[ChartLabel], "")
}
