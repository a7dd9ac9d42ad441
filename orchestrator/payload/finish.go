package payload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/sim"
)

// The one level and component of plain manifests.
const plainLevel, plainComponent = "50", "manifests"

var runLevelName = regexp.MustCompile(`^0000_(\d+)_([a-zA-Z0-9]+(?:-[a-zA-Z0-9]+)*)_`)

func levelAndComponent(file string) (level, component string) {
	if parts := runLevelName.FindStringSubmatch(file); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// finish completes a release whose manifests have their file, line and own
// object. Messages give a file as shown has it, or else by its name.
func (r *Release) finish(shown map[string]string) error {
	place := func(m *Manifest) string { return manifest.Place(cmp.Or(shown[m.File], m.File), m.Line) }
	r.settleNamespaces()
	for _, m := range r.Manifests {
		if m.Level, m.Component = levelAndComponent(m.File); r.Plain {
			m.Level, m.Component = plainLevel, plainComponent
		}
		kind := m.kind()
		m.Key = sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: m.Object.GetNamespace(), Name: m.Object.GetName()}
		typed, dropped, err := manifest.Prune(m.Object)
		if err := cmp.Or(err, manifest.CheckKind(m.Object)); err != nil {
			return fmt.Errorf("%s: %w", place(m), err)
		}
		manifest.MakeSharable(typed)
		if m.Typed = typed; len(dropped) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %s has unknown fields, which are dropped: %s", place(m), m.Key, strings.Join(dropped, ", ")))
		}
	}
	r.dropDuplicates(place)
	if r.Plain {
		slices.SortStableFunc(r.Manifests, func(a, b *Manifest) int { return cmp.Compare(a.plainRank(), b.plainRank()) })
	}
	digest := digestOf(r.Manifests)
	r.Hash = encodeDigest(digest)
	if r.Image == "" {
		r.Image = imageOf(r.Version, uint32(digest))
	}
	return nil
}

func (m *Manifest) kind() schema.GroupKind { return m.Object.GroupVersionKind().GroupKind() }

func (m *Manifest) plainRank() int {
	switch m.kind() {
	case schema.GroupKind{Kind: "Namespace"}:
		return 0
	case manifest.CRD:
		return 1
	}
	return 2
}

// settleNamespaces does what clients and the server would: a cluster-scoped
// object loses its namespace, and a plain manifest without one gets the default.
func (r *Release) settleNamespaces() {
	defined := map[schema.GroupKind]bool{}
	for _, m := range r.Manifests {
		if m.kind() == manifest.CRD {
			kind, clusterScoped := manifest.Defines(m.Object)
			defined[kind] = clusterScoped
		}
	}
	for _, m := range r.Manifests {
		clusterScoped, known := defined[m.kind()]
		if !known {
			clusterScoped, _ = manifest.ClusterScoped(m.kind())
		}
		switch namespace := m.Object.GetNamespace(); {
		case clusterScoped && namespace != "":
			m.IgnoredNamespace = namespace
			m.Object.SetNamespace("")
		case !clusterScoped && namespace == "" && r.Plain:
			m.Object.SetNamespace(metav1.NamespaceDefault)
		}
	}
}

// dropDuplicates keeps an object's last definition in the place of its first,
// since the manifests in between may need it to exist.
func (r *Release) dropDuplicates(place func(*Manifest) string) {
	first := make(map[sim.Key]*Manifest, len(r.Manifests))
	r.Manifests = slices.DeleteFunc(r.Manifests, func(m *Manifest) bool {
		earlier, repeated := first[m.Key]
		if !repeated {
			first[m.Key] = m
			return false
		}
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %s is also defined at %s; the last definition is used", place(m), m.Key, place(earlier)))
		earlier.Object, earlier.Typed = m.Object, m.Typed
		return true
	})
}
