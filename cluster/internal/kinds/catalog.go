package kinds

import (
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	builtin "github.com/upsim/upsim/internal/kinds"
)

// Catalog is the kinds of one cluster. The zero value has the built-in ones of
// the newest release. The simulation's own components use current versions
// whatever the release: only [Catalog.Served] and its like depend on that.
type Catalog struct {
	custom  table
	release builtin.Release
}

// table finds the served versions of a kind, the preferred one first.
type table struct {
	all        []*Kind
	byKind     map[schema.GroupKind][]*Kind
	byResource map[schema.GroupResource][]*Kind
}

func (t *table) add(all []*Kind) {
	if t.byKind == nil {
		t.byKind, t.byResource = map[schema.GroupKind][]*Kind{}, map[schema.GroupResource][]*Kind{}
	}
	t.all = append(t.all, all...)
	for _, kind := range all {
		t.byKind[kind.GroupKind()] = append(t.byKind[kind.GroupKind()], kind)
		t.byResource[kind.GroupResource()] = append(t.byResource[kind.GroupResource()], kind)
	}
}

// All lists every current version of every kind.
func (c *Catalog) All() []*Kind { return slices.Concat(builtIn.all, c.custom.all) }

// Versions lists the current versions of a kind, the preferred one first.
func (c *Catalog) Versions(kind schema.GroupKind) []*Kind {
	if versions := builtIn.byKind[kind]; versions != nil {
		return versions
	}
	return c.custom.byKind[kind]
}

// ByKind finds a kind, in its preferred version if none is given.
func (c *Catalog) ByKind(kind schema.GroupVersionKind) (*Kind, error) {
	return pick(c.Versions(kind.GroupKind()), kind.GroupVersion(), kind.Kind)
}

// ByResource finds a resource, in its preferred version if none is given.
func (c *Catalog) ByResource(resource schema.GroupVersionResource) (*Kind, error) {
	versions := builtIn.byResource[resource.GroupResource()]
	if versions == nil {
		versions = c.custom.byResource[resource.GroupResource()]
	}
	return pick(versions, resource.GroupVersion(), resource.Resource)
}

func pick(versions []*Kind, wanted schema.GroupVersion, name string) (*Kind, error) {
	for _, kind := range versions {
		if wanted.Version == "" || kind.Version == wanted.Version {
			return kind, nil
		}
	}
	return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: fmt.Sprintf("the server could not find the requested resource (%s in %q)", name, wanted),
	}}
}

// Follow brings the catalog up to date with a change to a CRD.
func (c *Catalog) Follow(change kube.Change) {
	if change.Old != nil {
		name := change.Old.GetName()
		c.custom.all = slices.DeleteFunc(c.custom.all, func(kind *Kind) bool {
			if kind.Definition == name {
				delete(c.custom.byKind, kind.GroupKind())
				delete(c.custom.byResource, kind.GroupResource())
			}
			return kind.Definition == name
		})
	}
	if change.New != nil {
		if defined := DefinedBy(change.New); len(defined) > 0 && c.Versions(defined[0].GroupKind()) == nil {
			c.custom.add(defined)
		}
	}
}

// DefinedBy lists the versions that a CRD serves, the stored one first.
func DefinedBy(crd kube.Object) []*Kind {
	spec := objects.Map(objects.Content(crd), "spec")
	common := Kind{
		Resource: objects.String(spec, "names", "plural"), Definition: crd.GetName(), traits: Generations | NeedsVersion,
		Singular: objects.String(spec, "names", "singular"), listKind: objects.String(spec, "names", "listKind"),
		ShortNames: objects.Strings(spec, "names", "shortNames"), Categories: objects.Strings(spec, "names", "categories"),
	}
	common.Group, common.Kind = objects.String(spec, "group"), objects.String(spec, "names", "kind")
	if spec["scope"] == "Namespaced" {
		common.traits |= Namespaced
	}
	versions := objects.Maps(spec, "versions")
	for _, version := range versions {
		if version["storage"] == true {
			common.Stored = objects.String(version, "name")
		}
	}
	var served []*Kind
	for _, version := range versions {
		if version["served"] != true {
			continue
		}
		kind := common
		kind.Version, kind.Schema = objects.String(version, "name"), objects.Map(version, "schema", objects.SchemaKey)
		if objects.Map(version, "subresources", "status") != nil {
			kind.traits |= Status
		}
		if kind.Entry = version; objects.Map(version, "subresources", "scale") != nil {
			kind.traits |= Scale
		}
		if kind.Version == kind.Stored {
			served = slices.Insert(served, 0, &kind)
		} else {
			served = append(served, &kind)
		}
	}
	return served
}
