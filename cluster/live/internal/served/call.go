package served

import (
	"cmp"
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/restpath"
)

// target is what the path of a request names.
type target struct {
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
}

// targetOf returns the zero value for a request that names no resource.
func targetOf(request *http.Request) target {
	named := restpath.TargetOf(request)
	return target{restpath.ResourceOf(named), named.Namespace, named.Name, named.Subresource}
}

// call is a write that waits for the kernel's thread.
type call struct {
	target
	request     *http.Request
	body        []byte
	actor, note string

	// answer is ready once done is closed. If it is the server's and says no, refusal is set.
	answer  answer
	refusal error
	done    chan struct{}
}

type answer struct {
	code   int
	header http.Header
	body   []byte
}

var verbs = map[[2]string]kube.Verb{
	{http.MethodPost, ""}: kube.Create, {http.MethodPut, ""}: kube.Update, {http.MethodPatch, ""}: kube.Patch, {http.MethodDelete, ""}: kube.Delete,
	{http.MethodPut, "status"}: kube.UpdateStatus, {http.MethodPatch, "status"}: kube.PatchStatus, {http.MethodPut, "finalize"}: kube.Finalize,
	{http.MethodPost, "eviction"}: kube.Evict, {http.MethodPost, "binding"}: kube.Bind,
	{http.MethodPut, "scale"}: kube.Patch, {http.MethodPatch, "scale"}: kube.Patch,
}

// describe says what a call asks for, if that is one write to one object. It is
// only for the trace, faults and invariants: the server gets the call as it came.
func (c *call) describe(catalog *kinds.Catalog) (request kube.Request, single bool) {
	kind, err := catalog.ByResource(c.resource)
	verb := verbs[[2]string{c.request.Method, c.subresource}]
	if err != nil || verb == "" || (verb == kube.Create) != (c.name == "") || c.request.URL.Query().Has("dryRun") {
		return request, false
	}
	request = kube.Request{Verb: verb, Kind: kind.GroupKind(), Namespace: c.namespace, Note: c.note}
	switch verb {
	case kube.Create, kube.Update, kube.UpdateStatus, kube.Finalize:
		request.Object = c.object(kind)
		if request.Object == nil {
			return request, false
		}
		c.name = cmp.Or(c.name, request.Object.GetName())
	case kube.Patch, kube.PatchStatus:
		request.Patch = c.body
	case kube.Delete, kube.Evict:
		request.DeleteOptions = c.deleteOptions(verb)
	}
	request.Name = c.name
	return request, len(request.DeleteOptions.DryRun) == 0
}

// deleteOptions returns as much of them as can be read.
func (c *call) deleteOptions(verb kube.Verb) metav1.DeleteOptions {
	eviction := policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{}}
	var into runtime.Object = &eviction
	if verb == kube.Delete {
		into = eviction.DeleteOptions
	}
	if yaml.Unmarshal(c.body, into) != nil {
		_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(c.body, nil, into) // it is protobuf, or the server will refuse it
	}
	return ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
}

// object returns the body as an object of that kind, or nil.
func (c *call) object(kind *kinds.Kind) kube.Object {
	body := decodeBody(c.body)
	if body == nil {
		loose := &unstructured.Unstructured{}
		if yaml.Unmarshal(c.body, &loose.Object) != nil || loose.Object == nil {
			return nil
		}
		body = loose
	}
	body.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	object, _ := kind.Convert(body) // the server will say what is wrong with it
	return object
}

// decodeBody reads a built-in kind from JSON, YAML or protobuf, or returns nil.
func decodeBody(body []byte) runtime.Object {
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil
	}
	return object
}
