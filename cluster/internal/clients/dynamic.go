package clients

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// dynamicClient replaces client-go's fake, which would copy each CRD's schema
// several times a call, and cannot list a kind that it was not told of.
type dynamicClient struct {
	gateway   *Gateway
	resource  schema.GroupVersionResource
	namespace string
}

// Dynamic returns the client for unstructured objects.
func (g *Gateway) Dynamic() dynamic.Interface { return dynamicClient{gateway: g} }

func (d dynamicClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	d.resource = resource
	return d
}

func (d dynamicClient) Namespace(namespace string) dynamic.ResourceInterface {
	d.namespace = namespace
	return d
}

func (d dynamicClient) do(c Call, subresources []string) (*unstructured.Unstructured, error) {
	c.Namespace, c.Subresource = d.namespace, strings.Join(subresources, "/")
	object, err := d.gateway.do(d.resource, c)
	if err != nil || c.Verb == kube.Delete {
		return nil, err
	}
	return d.gateway.unstructuredCopy(object)
}

func (g *Gateway) unstructuredCopy(object kube.Object) (*unstructured.Unstructured, error) {
	if objects.Content(object) != nil {
		return g.copyOf(object).(*unstructured.Unstructured), nil
	}
	content, err := convert.Content(object)
	return &unstructured.Unstructured{Object: content}, err
}

func (d dynamicClient) Create(_ context.Context, object *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return d.do(Call{Verb: kube.Create, Body: d.gateway.copyOf(object), Options: writeOptions(options.DryRun, options.FieldManager, options.FieldValidation)}, subresources)
}

func (d dynamicClient) Update(_ context.Context, object *unstructured.Unstructured, options metav1.UpdateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return d.do(Call{Verb: kube.Update, Body: d.gateway.copyOf(object), Options: writeOptions(options.DryRun, options.FieldManager, options.FieldValidation)}, subresources)
}

func (d dynamicClient) UpdateStatus(ctx context.Context, object *unstructured.Unstructured, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return d.Update(ctx, object, options, "status")
}

func (d dynamicClient) Delete(_ context.Context, name string, options metav1.DeleteOptions, subresources ...string) error {
	_, err := d.do(Call{Verb: kube.Delete, Name: name, DeleteOptions: options}, subresources)
	return err
}

func (d dynamicClient) DeleteCollection(_ context.Context, options metav1.DeleteOptions, which metav1.ListOptions) error {
	return d.gateway.deleteAll(d.resource, d.namespace, options, which)
}

func (d dynamicClient) Get(_ context.Context, name string, _ metav1.GetOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return d.do(Call{Verb: Get, Name: name}, subresources)
}

func (d dynamicClient) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	kind, found, err := d.gateway.list(d.resource, d.namespace, options)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(found))}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	for i, object := range found {
		item, err := d.gateway.unstructuredCopy(object)
		if err != nil {
			return nil, err
		}
		list.Items[i] = *item
	}
	return list, nil
}

func (d dynamicClient) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	return nil, errWatch
}

func (d dynamicClient) Patch(_ context.Context, name string, patchType types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return d.do(Call{Verb: kube.Patch, Name: name, Patch: patch, PatchType: patchType, Options: options}, subresources)
}

func (d dynamicClient) Apply(ctx context.Context, name string, object *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string) (*unstructured.Unstructured, error) {
	patch, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return d.Patch(ctx, name, types.ApplyPatchType, patch, options.ToPatchOptions(), subresources...)
}

func (d dynamicClient) ApplyStatus(ctx context.Context, name string, object *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
	return d.Apply(ctx, name, object, options, "status")
}
