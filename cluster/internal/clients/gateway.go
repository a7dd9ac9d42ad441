// Package clients puts the standard Kubernetes clients in front of the API
// server, with no network and no goroutine. Each turns its method calls into
// calls of one [Gateway].
package clients

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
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
}

// call is a request for one object, as REST has it. Its verb is get, or one of
// create, update, patch and delete. The gateway takes over its body.
type call struct {
	verb                         kube.Verb
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
	body                         runtime.Object
	patch                        []byte
	patchType                    types.PatchType
	deleteOptions                metav1.DeleteOptions
	dryRun                       []string
}

const get kube.Verb = "get"

// do returns a stored object, which the client must copy.
func (g *Gateway) do(c call) (kube.Object, error) {
	kind, err := g.Session.Kinds().ByResource(c.resource)
	switch {
	case err != nil:
		return nil, err
	case len(c.dryRun) > 0:
		return nil, apiserver.ErrDryRun
	case c.subresource == "scale":
		return g.scale(kind, c)
	case c.verb == get && (c.subresource == "" || c.subresource == "status"):
		object, err := g.Session.Get(g.View, kind, c.namespace, c.name)
		return inVersion(kind, object), err
	}
	request, err := requestOf(kind, c)
	if err != nil {
		return nil, err
	}
	object, err := g.Session.Write(request)
	return inVersion(kind, object), err
}

func requestOf(kind *kinds.Kind, c call) (request kube.Request, err error) {
	request = kube.Request{
		Verb: c.verb, Kind: kind.GroupKind(), Namespace: c.namespace, Name: c.name,
		Patch: c.patch, PatchType: c.patchType, DeleteOptions: c.deleteOptions,
	}
	switch string(c.verb) + "/" + c.subresource {
	case "create/", "update/", "patch/", "delete/":
	case "update/status":
		request.Verb = kube.UpdateStatus
	case "patch/status":
		request.Verb = kube.PatchStatus
	case "update/finalize", "create/finalize": // the fake sends the latter
		request.Verb = kube.Finalize
	case "create/eviction":
		eviction, err := as[policyv1.Eviction](c.body)
		request.Verb, request.Name, request.DeleteOptions = kube.Evict, cmp.Or(c.name, eviction.Name), ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
		return request, err
	case "create/binding":
		binding, err := as[corev1.Binding](c.body)
		request.Verb, request.Name, request.Node = kube.Bind, cmp.Or(c.name, binding.Name), binding.Target.Name
		return request, err
	default:
		return request, notModelled(kind, c)
	}
	if c.body == nil {
		return request, nil
	}
	if request.Object, err = kind.Convert(c.body); err == nil && request.Object.GetObjectKind().GroupVersionKind().Empty() {
		request.Object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	}
	return request, err
}

func notModelled(kind *kinds.Kind, c call) error {
	return apierrors.NewBadRequest(fmt.Sprintf("%s on %s/%s is not modelled", c.verb, kind.Resource, c.subresource))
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

// inVersion shows a custom resource in the version that was asked for.
func inVersion(kind *kinds.Kind, object kube.Object) kube.Object {
	if object == nil || !kind.Custom() || object.GetObjectKind().GroupVersionKind() == kind.GroupVersionKind {
		return object
	}
	object = objects.Shallow(object)
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	return object
}

// list returns stored objects, from the narrowest index that the options allow.
func (g *Gateway) list(resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (*kinds.Kind, []kube.Object, error) {
	kind, err := g.Session.Kinds().ByResource(resource)
	if err != nil {
		return nil, nil, err
	}
	if err := g.Session.AdmitRead(kind); err != nil {
		return nil, nil, err
	}
	byLabel, labelErr := labels.Parse(options.LabelSelector)
	byField, fieldErr := fields.ParseSelector(options.FieldSelector)
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, nil, apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range byField.Requirements() {
		if _, known := fieldOf(kind.New(), requirement.Field); !known {
			return nil, nil, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	if !kind.Is(kinds.Namespaced) {
		namespace = ""
	}
	found := slices.DeleteFunc(g.candidates(kind, namespace, byLabel, byField), func(object kube.Object) bool {
		return namespace != "" && object.GetNamespace() != namespace || !byField.Matches(objectFields{object}) ||
			!byLabel.Empty() && !byLabel.Matches(labels.Set(object.GetLabels()))
	})
	for i, object := range found {
		found[i] = inVersion(kind, object)
	}
	return kind, found, nil
}

func (g *Gateway) candidates(kind *kinds.Kind, namespace string, byLabel labels.Selector, byField fields.Selector) []kube.Object {
	if node, exact := byField.RequiresExactMatch("spec.nodeName"); exact {
		return g.View.OnNode(node)
	}
	requirements, _ := byLabel.Requirements()
	for _, requirement := range requirements {
		if requirement.Operator() == selection.Equals && (namespace != "" || !kind.Is(kinds.Namespaced)) {
			exact := map[string]string{requirement.Key(): requirement.ValuesUnsorted()[0]}
			return g.View.Select(kind.GroupKind(), namespace, &metav1.LabelSelector{MatchLabels: exact})
		}
	}
	return g.View.List(kind.GroupKind(), namespace)
}

func (g *Gateway) deleteAll(resource schema.GroupVersionResource, namespace string, how metav1.DeleteOptions, which metav1.ListOptions) error {
	_, found, err := g.list(resource, namespace, which)
	for _, object := range found {
		doomed := call{verb: kube.Delete, resource: resource, namespace: object.GetNamespace(), name: object.GetName(), deleteOptions: how}
		if _, err := g.do(doomed); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return err
}

// objectFields is what field selectors can see of an object.
type objectFields struct{ kube.Object }

func (o objectFields) Has(name string) bool {
	_, known := fieldOf(o.Object, name)
	return known
}

func (o objectFields) Get(name string) string {
	value, _ := fieldOf(o.Object, name)
	return value
}

func fieldOf(object kube.Object, name string) (value string, known bool) {
	pod, isPod := object.(*corev1.Pod)
	node, isNode := object.(*corev1.Node)
	secret, isSecret := object.(*corev1.Secret)
	switch {
	case name == "metadata.name":
		return object.GetName(), true
	case name == "metadata.namespace":
		return object.GetNamespace(), true
	case name == "spec.nodeName" && isPod:
		return pod.Spec.NodeName, true
	case name == "status.phase" && isPod:
		return string(pod.Status.Phase), true
	case name == "spec.unschedulable" && isNode:
		return strconv.FormatBool(node.Spec.Unschedulable), true
	case name == "type" && isSecret:
		return string(secret.Type), true
	}
	return "", false
}
