package merge

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/upsim/upsim/internal/direct"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

func dynamicClient(c Clients, manifest *payload.Manifest) (dynamic.ResourceInterface, error) {
	kind := manifest.Object.GroupVersionKind()
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource), nil
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(manifest.Key.Namespace), nil
}

// dynamicResource gives a dynamic client the method set of a typed one.
type dynamicResource struct {
	client dynamic.ResourceInterface
}

func (r dynamicResource) Get(ctx context.Context, name string, o metav1.GetOptions) (*unstructured.Unstructured, error) {
	return r.client.Get(ctx, name, o)
}

func (r dynamicResource) Create(ctx context.Context, u *unstructured.Unstructured, o metav1.CreateOptions) (*unstructured.Unstructured, error) {
	return r.client.Create(ctx, u, o)
}

func (r dynamicResource) Update(ctx context.Context, u *unstructured.Unstructured, o metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return r.client.Update(ctx, u, o)
}

// directResource does the same for a direct client and the object of one manifest.
type directResource[T object] struct {
	client direct.Client
	key    sim.Key
}

func (r directResource[T]) Get(context.Context, string, metav1.GetOptions) (T, error) {
	return r.typed(r.client.Get(r.key))
}

func (r directResource[T]) Create(_ context.Context, object T, _ metav1.CreateOptions) (T, error) {
	return r.typed(r.client.Create(r.key, object))
}

func (r directResource[T]) Update(_ context.Context, object T, _ metav1.UpdateOptions) (T, error) {
	return r.typed(r.client.Update(r.key, object))
}

func (directResource[T]) typed(stored runtime.Object, err error) (T, error) {
	typed, _ := stored.(T)
	return typed, err
}
