// Package kinds is the one table of the kinds that Kubernetes has without a
// CRD: their types, scopes and traits, and which release serves which version.
package kinds

import (
	"math"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Trait is a way in which kinds differ.
type Trait uint

const (
	// Namespaced kinds have their objects in namespaces.
	Namespaced Trait = 1 << iota
	// Status kinds have a status subresource.
	Status
	// Scale kinds have a scale subresource.
	Scale
	// Generations counts the changes of an object's spec.
	Generations
	// NeedsVersion kinds refuse an update that has no resourceVersion.
	NeedsVersion
	// CreateOnUpdate kinds take an update of a missing object as a create.
	CreateOnUpdate
	// ReturnsDeleted kinds answer a delete with the object, not with a Status.
	ReturnsDeleted
	// ReadOnly kinds can only be got and listed.
	ReadOnly
	// InAll kinds are in the category that "kubectl get all" lists.
	InAll
	// Typed kinds are stored as their Go type, and have a variable in package kube.
	Typed
)

// Kind is one row of the table.
type Kind struct {
	schema.GroupKind
	Resource   string
	ShortNames []string
	Traits     Trait
	// Type is client-go's type for the first version, or nil if it has none.
	Type reflect.Type
	// Versions has the current version first.
	Versions []APIVersion
}

// APIVersion is a version of a kind, and the releases that serve it by default.
type APIVersion struct {
	schema.GroupVersion
	// Removed is the first release that no longer does.
	Introduced, Removed Release
}

// ServedBy reports whether a release serves the version.
func (v APIVersion) ServedBy(release Release) bool {
	return v.Introduced <= release && release < v.Removed
}

// Superseded reports whether the newest modelled release is past the version.
func (v APIVersion) Superseded() bool { return v.Removed <= Newest }

// Is reports whether the kind has a trait.
func (k *Kind) Is(trait Trait) bool { return k.Traits&trait != 0 }

// Current is the kind in the version to which older ones are converted.
func (k *Kind) Current() schema.GroupVersionKind { return k.Versions[0].WithKind(k.Kind) }

// All lists the table.
func All() []*Kind { return table }

// Find returns the row of a kind in its current group, or nil.
func Find(kind schema.GroupKind) *Kind { return byKind[kind] }

// FindVersion returns the row that has a version of a kind, or nil.
func FindVersion(kind schema.GroupVersionKind) (*Kind, APIVersion) {
	found := byVersion[kind]
	return found.kind, found.version
}

type kindVersion struct {
	kind    *Kind
	version APIVersion
}

var byKind, byVersion = func() (map[schema.GroupKind]*Kind, map[schema.GroupVersionKind]kindVersion) {
	kinds, versions := map[schema.GroupKind]*Kind{}, map[schema.GroupVersionKind]kindVersion{}
	for _, kind := range table {
		kinds[kind.GroupKind] = kind
		for _, version := range kind.Versions {
			versions[version.WithKind(kind.Kind)] = kindVersion{kind, version}
		}
	}
	return kinds, versions
}()

const never Release = math.MaxInt32

// row makes the row of a Go type. Names is the resource and then its short names.
func row[T any](names string, traits Trait, versions ...APIVersion) *Kind {
	goType := reflect.TypeFor[T]()
	kind := untyped(goType.Name(), names, traits, versions...)
	kind.Type = goType
	return kind
}

// untyped is [row] for a kind that client-go has no type for.
func untyped(kind, names string, traits Trait, versions ...APIVersion) *Kind {
	all := strings.Fields(names)
	for i := range versions {
		if i > 0 && versions[i].Group == "" {
			versions[i].Group = versions[0].Group
		}
	}
	return &Kind{
		GroupKind: schema.GroupKind{Group: versions[0].Group, Kind: kind},
		Resource:  all[0], ShortNames: all[1:], Traits: traits, Versions: versions,
	}
}

// between is a version that was served from one release until another removed
// it. After a row's first version, the group may be left out.
func between(apiVersion string, introduced, removed Release) APIVersion {
	return APIVersion{schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion(), introduced, removed}
}

func always(apiVersion string) APIVersion { return between(apiVersion, 0, never) }

func since(apiVersion string, introduced Release) APIVersion {
	return between(apiVersion, introduced, never)
}

func until(apiVersion string, removed Release) APIVersion { return between(apiVersion, 0, removed) }

// gated is a version that only a feature gate or a flag ever turned on.
func gated(apiVersion string) APIVersion { return between(apiVersion, 0, 0) }
