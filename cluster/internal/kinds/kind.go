// Package kinds knows which kinds the API server serves: the built-in ones of
// Kubernetes 1.34, and those that a cluster's definitions add.
package kinds

import (
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// Trait is a way in which kinds differ.
type Trait uint

const (
	// Namespaced kinds have their objects in namespaces.
	Namespaced Trait = 1 << iota
	// Status kinds have a status subresource.
	Status
	// Generations counts the changes of an object's spec.
	Generations
	// NeedsVersion kinds refuse an update that has no resourceVersion.
	NeedsVersion
	// CreateOnUpdate kinds take an update of a missing object as a create.
	CreateOnUpdate
)

// Kind is one served version of a kind.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// Stored is the version that objects have in the store.
	Stored string
	// Definition is the name of a custom kind's CRD, and Schema its openAPIV3Schema.
	Definition string
	Schema     map[string]any

	traits Trait
	goType reflect.Type
}

// Is reports whether the kind has a trait.
func (k *Kind) Is(trait Trait) bool { return k.traits&trait != 0 }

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
