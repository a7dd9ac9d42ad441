// Package clients puts the standard Kubernetes clients in front of the API
// server, with no network and no goroutine. Each turns its method calls into
// calls of one [Gateway].
package clients

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

var errWatch = errors.New("a simulated client cannot watch, which needs a goroutine: use Connection.Watch")

// Gateway is one actor's way to the server. It reads through the actor's view.
type Gateway struct {
	Session apiserver.Session
	View    kube.View
	// Shared spares the clients their copies, for a caller that changes nothing which it has sent or received.
	Shared bool
}

// Call is a request for one object, as REST has it. Its verb is [Get], or one of
// create, update, patch and delete. The gateway takes over its body.
type Call struct {
	Verb                         kube.Verb
	Namespace, Name, Subresource string
	Body                         runtime.Object
	Patch                        []byte
	PatchType                    types.PatchType
	DeleteOptions                metav1.DeleteOptions
	// Options are those of any write: a patch has the most.
	Options metav1.PatchOptions
}

// Get is the verb of a read.
const Get kube.Verb = "get"

func writeOptions(dryRun []string, manager, validation string) metav1.PatchOptions {
	return metav1.PatchOptions{DryRun: dryRun, FieldManager: manager, FieldValidation: validation}
}

func (g *Gateway) do(resource schema.GroupVersionResource, c Call) (kube.Object, error) {
	kind, err := g.Session.Kinds().ByResource(resource)
	if err != nil {
		return nil, err
	}
	return g.Do(kind, c)
}

// Do returns a stored object, which the client must copy.
func (g *Gateway) Do(kind *kinds.Kind, c Call) (object kube.Object, err error) {
	switch {
	case c.Subresource == "scale":
		return g.scale(kind, c)
	case c.Verb == Get && (c.Subresource == "" || c.Subresource == "status"):
		object, err = g.Session.Get(g.View, kind.Storage(), c.Namespace, c.Name)
	default:
		object, err = g.write(kind, c)
	}
	if err != nil {
		return nil, err
	}
	return g.InVersion(kind, object)
}

func (g *Gateway) write(kind *kinds.Kind, c Call) (kube.Object, error) {
	kind, c, err := g.inStoredVersion(kind, c)
	if err != nil {
		return nil, err
	}
	request, err := requestOf(kind, c)
	if err != nil {
		return nil, err
	}
	return g.Session.Write(request)
}

func requestOf(kind *kinds.Kind, c Call) (request kube.Request, err error) {
	request = kube.Request{
		Verb: c.Verb, Kind: kind.GroupKind(), Version: kind.Version, Namespace: c.Namespace, Name: c.Name,
		FieldManager: c.Options.FieldManager, Force: ptr.Deref(c.Options.Force, false), DryRun: len(c.Options.DryRun) > 0,
		Strict: c.Options.FieldValidation == metav1.FieldValidationStrict,
		Patch:  c.Patch, PatchType: c.PatchType, DeleteOptions: c.DeleteOptions,
	}
	switch string(c.Verb) + "/" + c.Subresource {
	case "create/", "update/", "patch/", "delete/":
	case "update/status":
		request.Verb = kube.UpdateStatus
	case "patch/status":
		request.Verb = kube.PatchStatus
	case "update/finalize", "create/finalize": // the fake sends the latter
		request.Verb = kube.Finalize
	case "create/eviction":
		eviction, err := as[policyv1.Eviction](c.Body)
		request.Verb, request.Name, request.DeleteOptions = kube.Evict, cmp.Or(c.Name, eviction.Name), ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
		return request, err
	case "create/binding":
		binding, err := as[corev1.Binding](c.Body)
		request.Verb, request.Name, request.Node = kube.Bind, cmp.Or(c.Name, binding.Name), binding.Target.Name
		return request, err
	default:
		return request, notModelled(kind, c)
	}
	if c.Body == nil {
		return request, nil
	}
	if loose, ok := c.Body.(*unstructured.Unstructured); ok && request.Strict {
		request.Object = loose // converting it would drop the unknown fields
	} else {
		request.Object, err = kind.Convert(c.Body)
	}
	if err == nil && request.Object.GetObjectKind().GroupVersionKind().Empty() {
		request.Object = objects.Shallow(request.Object)
		request.Object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	}
	return request, err
}

func notModelled(kind *kinds.Kind, c Call) error {
	return apierrors.NewBadRequest(fmt.Sprintf("%s on %s/%s is not modelled", c.Verb, kind.Resource, c.Subresource))
}

// as reads a body, of any type with the same JSON, as a T.
func as[T any](body runtime.Object) (*T, error) {
	if typed, ok := any(body).(*T); ok {
		return typed, nil
	}
	typed := new(T)
	content, err := convert.Content(body)
	if err == nil {
		err = convert.Into(content, typed)
	}
	if err != nil {
		return typed, apierrors.NewBadRequest(err.Error())
	}
	return typed, nil
}
