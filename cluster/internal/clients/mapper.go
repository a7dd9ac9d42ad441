package clients

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/kinds"
)

// mapper answers from the server's catalog, so it is never stale.
type mapper struct{ catalog *kinds.Catalog }

// Mapper returns the cluster's mapping between kinds and resources.
func (g *Gateway) Mapper() meta.RESTMapper { return mapper{g.Session.Kinds()} }

func resourceOf(kind *kinds.Kind) schema.GroupVersionResource {
	return kind.GroupVersion().WithResource(kind.Resource)
}

func (m mapper) RESTMappings(groupKind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	versions = slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return version == "" })
	var mappings []*meta.RESTMapping
	for _, kind := range m.catalog.Versions(groupKind) {
		if len(versions) > 0 && !slices.Contains(versions, kind.Version) {
			continue
		}
		mapping := &meta.RESTMapping{Resource: resourceOf(kind), GroupVersionKind: kind.GroupVersionKind, Scope: meta.RESTScopeRoot}
		if kind.Is(kinds.Namespaced) {
			mapping.Scope = meta.RESTScopeNamespace
		}
		mappings = append(mappings, mapping)
	}
	if mappings == nil {
		return nil, &meta.NoKindMatchError{GroupKind: groupKind, SearchedVersions: versions}
	}
	return mappings, nil
}

func (m mapper) RESTMapping(groupKind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return first(m.RESTMappings(groupKind, versions...))
}

// matching finds the kinds of a resource, whose group and version may be left out.
func matching[T any](m mapper, partial schema.GroupVersionResource, describe func(*kinds.Kind) T) ([]T, error) {
	var found []T
	for _, kind := range m.catalog.All() {
		if (kind.Resource == partial.Resource || strings.EqualFold(kind.Kind, partial.Resource)) &&
			(partial.Group == "" || partial.Group == kind.Group) && (partial.Version == "" || partial.Version == kind.Version) {
			found = append(found, describe(kind))
		}
	}
	if found == nil {
		return nil, &meta.NoResourceMatchError{PartialResource: partial}
	}
	return found, nil
}

func first[T any](all []T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	return all[0], nil
}

func (m mapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return matching(m, resource, func(kind *kinds.Kind) schema.GroupVersionKind { return kind.GroupVersionKind })
}

func (m mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return first(m.KindsFor(resource))
}

func (m mapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return matching(m, resource, resourceOf)
}

func (m mapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return first(m.ResourcesFor(resource))
}

func (m mapper) ResourceSingularizer(resource string) (string, error) {
	kind, err := m.KindFor(schema.GroupVersionResource{Resource: resource})
	return strings.ToLower(kind.Kind), err
}

// resourceLists is the catalog as discovery shows it.
func (g *Gateway) resourceLists() (lists []*metav1.APIResourceList) {
	byVersion := map[schema.GroupVersion]*metav1.APIResourceList{}
	add := func(version schema.GroupVersion, resource metav1.APIResource) {
		if byVersion[version] == nil {
			byVersion[version] = &metav1.APIResourceList{GroupVersion: version.String()}
			lists = append(lists, byVersion[version])
		}
		byVersion[version].APIResources = append(byVersion[version].APIResources, resource)
	}
	for _, kind := range g.Session.Kinds().All() {
		add(kind.GroupVersion(), metav1.APIResource{
			Name: kind.Resource, Kind: kind.Kind, Namespaced: kind.Is(kinds.Namespaced),
			Verbs: []string{"create", "delete", "deletecollection", "get", "list", "patch", "update"},
		})
	}
	// kubectl's drain library looks for this one.
	add(schema.GroupVersion{Version: "v1"}, metav1.APIResource{
		Name: "pods/eviction", Group: "policy", Version: "v1", Kind: "Eviction", Namespaced: true, Verbs: []string{"create"},
	})
	return lists
}
