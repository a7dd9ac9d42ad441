package kinds

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	builtin "github.com/upsim/upsim/internal/kinds"
)

// builtIn has the versions in which built-in kinds are stored, and superseded
// those that only older releases serve.
var builtIn, superseded = func() (current, old *table) {
	current, old = &table{}, &table{}
	for _, row := range builtin.All() {
		var first *Kind
		for _, version := range row.Versions {
			kind := versionOf(row, version)
			if first = cmp.Or(first, kind); kind == first || !version.Superseded() {
				current.add([]*Kind{kind})
			} else {
				kind.Current = first
				old.add([]*Kind{kind})
			}
		}
	}
	return current, old
}()

func versionOf(row *builtin.Kind, version builtin.APIVersion) *Kind {
	kind := &Kind{
		GroupVersionKind: version.WithKind(row.Kind), Stored: version.Version, life: version, traits: row.Traits, hasGoType: row.Type != nil,
		Resource: row.Resource, Singular: strings.ToLower(row.Kind), ShortNames: row.ShortNames,
	}
	if row.Is(builtin.InAll) {
		kind.Categories = []string{"all"}
	}
	if row.Is(builtin.Typed) && !version.Superseded() {
		kind.goType = row.Type
	}
	return kind
}

// SetRelease says which release the cluster runs.
func (c *Catalog) SetRelease(release builtin.Release) { c.release = release }

// Serves reports whether the cluster's release serves a version of a kind.
func (c *Catalog) Serves(kind *Kind) bool {
	return kind.Custom() || kind.life.ServedBy(cmp.Or(c.release, builtin.Newest))
}

// Served lists the versions of kinds that the cluster's release serves.
func (c *Catalog) Served() []*Kind {
	return slices.DeleteFunc(slices.Concat(builtIn.all, superseded.all, c.custom.all), func(kind *Kind) bool { return !c.Serves(kind) })
}

// Superseded lists the old versions of a kind that the cluster's release still serves.
func (c *Catalog) Superseded(kind schema.GroupKind) (served []*Kind) {
	for _, old := range superseded.byKind[kind] {
		if c.Serves(old) {
			served = append(served, old)
		}
	}
	return served
}

// Find is [Catalog.ByResource] for clients, which may also use the old versions that are served.
func (c *Catalog) Find(resource schema.GroupVersionResource) (*Kind, error) {
	kind, err := c.ByResource(resource)
	if err != nil {
		for _, old := range superseded.byResource[resource.GroupResource()] {
			if old.Version == resource.Version && c.Serves(old) {
				return old, nil
			}
		}
	}
	return kind, err
}

// Storage is the kind whose objects the store holds for this one.
func (k *Kind) Storage() *Kind { return cmp.Or(k.Current, k) }
