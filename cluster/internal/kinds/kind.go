// Package kinds knows which kinds the API server serves: the built-in ones of
// its release, and those that a cluster's definitions add.
package kinds

import (
	"cmp"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	builtin "github.com/upsim/upsim/internal/kinds"
)

// The traits that the rules of the API ask about. The table of kinds documents them.
const (
	Namespaced     = builtin.Namespaced
	Status         = builtin.Status
	Scale          = builtin.Scale
	Generations    = builtin.Generations
	NeedsVersion   = builtin.NeedsVersion
	CreateOnUpdate = builtin.CreateOnUpdate
	ReturnsDeleted = builtin.ReturnsDeleted
	ReadOnly       = builtin.ReadOnly
)

// Kind is one served version of a kind.
type Kind struct {
	schema.GroupVersionKind
	Resource               string
	Singular               string
	ShortNames, Categories []string
	// Stored is the version that objects have in the store.
	Stored string
	// Current is the kind that an old version of a built-in kind is converted to, or nil.
	Current *Kind
	// Definition is the name of a custom kind's CRD, and Schema its openAPIV3Schema.
	Definition string
	Schema     map[string]any
	// Entry is the item of the CRD's spec.versions.
	Entry map[string]any

	listKind  string
	traits    builtin.Trait
	goType    reflect.Type
	hasGoType bool
	life      builtin.APIVersion
}

// ListKind is the kind of a list of its objects.
func (k *Kind) ListKind() schema.GroupVersionKind {
	return k.GroupVersion().WithKind(cmp.Or(k.listKind, k.Kind+"List"))
}

// HasGoType reports whether client-go has a type for a kind. Its scheme cannot
// be asked, since any package of the program may add to that.
func (k *Kind) HasGoType() bool { return k.hasGoType }

// Is reports whether the kind has a trait.
func (k *Kind) Is(trait builtin.Trait) bool { return k.traits&trait != 0 }

// Custom reports whether the kind comes from a CRD.
func (k *Kind) Custom() bool { return k.Definition != "" }

// Typed reports whether objects are stored as their client-go type.
func (k *Kind) Typed() bool { return k.goType != nil }

// GroupResource is how errors name the kind.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// New returns an empty object in the form that the store keeps.
func (k *Kind) New() kube.Object {
	if k.goType == nil {
		return &unstructured.Unstructured{Object: map[string]any{}}
	}
	return reflect.New(k.goType).Interface().(kube.Object)
}

// Convert returns an object in the form that the store keeps, which is the
// object itself if it has that form. Unknown fields are dropped.
func (k *Kind) Convert(object runtime.Object) (kube.Object, error) {
	loose, isLoose := object.(*unstructured.Unstructured)
	switch {
	case isLoose && k.goType == nil:
		return loose, nil
	case isLoose:
		typed := k.New()
		if err := convert.Into(loose.Object, typed); err != nil {
			return nil, k.Undecodable(err)
		}
		return typed, nil
	case k.goType == nil:
		content, err := convert.Content(object)
		if err != nil {
			return nil, k.Undecodable(err)
		}
		return &unstructured.Unstructured{Object: content}, nil
	case reflect.TypeOf(object).Elem() != k.goType:
		return nil, k.Undecodable(fmt.Errorf("it is a %T", object))
	}
	return object.(kube.Object), nil
}

// Undecodable is the refusal of a body that does not fit the kind's type.
func (k *Kind) Undecodable(cause error) error {
	return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %s: %v", k.Kind, k.Version, k.Kind, cause))
}
