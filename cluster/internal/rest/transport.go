// Package rest answers the HTTP requests of stock Kubernetes clients, in process
// and on the caller's own goroutine. It always replies in JSON, which every client takes.
package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/restpath"
)

// largestBody is the server's limit on a request.
const largestBody = 3 << 20

// Transport is one actor's [http.RoundTripper].
type Transport struct {
	// gateway answers gets and lists, and cache, which may lag, feeds watches.
	gateway clients.Gateway
	cache   kube.View
	watches map[schema.GroupKind][]*Watch
}

// NewTransport reads through the gateway's view, and watches the cache.
func NewTransport(gateway clients.Gateway, cache kube.View) *Transport {
	return &Transport{gateway: gateway, cache: cache, watches: map[schema.GroupKind][]*Watch{}}
}

// exchange is one request while it is answered.
type exchange struct {
	*Transport
	*restpath.Target
	request *http.Request
	kind    *kinds.Kind
	body    []byte
	code    int
}

// RoundTrip sets no Retry-After header, since a client in process would sleep on the wall clock.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	x := &exchange{Transport: t, Target: restpath.TargetOf(request), request: request, code: http.StatusOK}
	if request.Body != nil {
		var err error
		if x.body, err = io.ReadAll(request.Body); errors.Join(err, request.Body.Close()) != nil {
			return nil, err
		}
	}
	// The server names a write that has no field manager after its client.
	t.gateway.Session.Agent, _, _ = strings.Cut(request.UserAgent(), "/")
	response := &http.Response{Request: request, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, ContentLength: -1}
	if request.URL.Path == "/openapi/v2" {
		// Clients ask for this, in protobuf, before they find that a kind is not served. It describes nothing.
		response.StatusCode, response.Body = http.StatusOK, http.NoBody
		return response, nil
	}
	answer, err := x.answer()
	if err != nil {
		status := statusOf(err)
		x.code, answer = int(status.Code), status
	}
	response.StatusCode = x.code
	switch answer := answer.(type) {
	case *Watch:
		response.Body = answer
		return response, nil
	case *aggregated:
		response.Header.Set("Content-Type", aggregatedType)
	}
	encoded, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(encoded))
	return response, err
}

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

func statusOf(err error) *metav1.Status {
	status := apiserver.StatusOf(err)
	status.TypeMeta = statusType
	return &status
}

var errNoSuchPath = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

// answer returns a [*Watch], or what is to be sent as JSON.
func (x *exchange) answer() (_ any, err error) {
	if !x.IsResourceRequest {
		return x.describe()
	}
	catalog := x.gateway.Session.Kinds()
	if x.kind, err = catalog.Find(restpath.ResourceOf(x.Target)); err != nil || !catalog.Serves(x.kind) {
		return nil, errNoSuchPath
	}
	err = x.gateway.Session.Authorize(authorizer.AttributesRecord{
		Verb: x.Verb, APIGroup: x.APIGroup, Resource: x.Resource, Subresource: x.Subresource, Namespace: x.Namespace, Name: x.Name,
	}, x.kind.Kind)
	switch {
	case err != nil:
		return nil, err
	case len(x.body) > largestBody:
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", largestBody))
	case x.kind.Is(kinds.ReadOnly) && x.request.Method != http.MethodGet:
		return nil, apierrors.NewMethodNotSupported(x.kind.GroupResource(), x.Verb)
	}
	switch x.Verb {
	case "list", "watch", "deletecollection":
		return x.collection()
	}
	return x.single()
}

// options reads the request's query.
func (x *exchange) options(into runtime.Object) error {
	if x.request.URL.RawQuery == "" {
		return nil
	}
	if err := metainternalscheme.ParameterCodec.DecodeParameters(x.request.URL.Query(), metav1.SchemeGroupVersion, into); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}
