package clients

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/kube"
)

// Client returns a controller-runtime client whose requests never leave the process.
func (g *Gateway) Client(scheme *runtime.Scheme) (client.Client, error) {
	config := &rest.Config{
		Host: "http://simulated.invalid", QPS: -1, WarningHandler: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}
	return client.New(config, client.Options{
		Scheme: scheme, Mapper: g.Mapper(), HTTPClient: &http.Client{Transport: transport{g}},
		// The default logger prints a stack trace if the program has set none.
		Log: log.Log.WithSink(log.NullLogSink{}),
	})
}

// transport answers REST requests on the caller's own goroutine.
type transport struct{ *Gateway }

// RoundTrip sets no Retry-After header, since the client would sleep on the wall clock.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close() //nolint:errcheck // It is in memory.
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	code := http.StatusOK
	answer, err := t.serve(request, body)
	if err != nil {
		status := apiserver.StatusOf(err)
		status.APIVersion, status.Kind = "v1", "Status"
		code, answer = int(status.Code), status
	}
	encoded, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: code, Request: request, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body: io.NopCloser(bytes.NewReader(encoded)),
	}, nil
}

var success = metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}

func (t transport) serve(request *http.Request, body []byte) (any, error) {
	c, query := parsePath(request.URL.Path), request.URL.Query()
	which := metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")}
	c.dryRun = query["dryRun"]
	var err error
	switch request.Method {
	case http.MethodGet:
		if c.verb = get; c.name == "" {
			return dynamicClient{t.Gateway, c.resource, c.namespace}.List(request.Context(), which)
		}
	case http.MethodPatch:
		c.verb, c.patch, c.patchType = kube.Patch, body, types.PatchType(request.Header.Get("Content-Type"))
	case http.MethodDelete:
		if c.verb = kube.Delete; len(body) > 0 {
			err = json.Unmarshal(body, &c.deleteOptions)
		}
		if err == nil && c.name == "" {
			return success, t.deleteAll(c.resource, c.namespace, c.deleteOptions, which)
		}
	default:
		if c.verb = kube.Update; request.Method == http.MethodPost {
			c.verb = kube.Create
		}
		object := &unstructured.Unstructured{}
		c.body, err = object, json.Unmarshal(body, &object.Object)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	object, err := t.do(c)
	if c.verb == kube.Delete || c.verb == kube.Create && c.subresource != "" {
		return success, err
	}
	return object, err
}

// parsePath reads /api/VERSION or /apis/GROUP/VERSION, and then
// [namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
func parsePath(path string) (c call) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	if next() == "apis" {
		c.resource.Group = next()
	}
	c.resource.Version = next()
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		c.namespace, parts = parts[1], parts[2:]
	}
	c.resource.Resource, c.name, c.subresource = next(), next(), next()
	return c
}
