// Package restpath reads what a request to the API is about, with the server's own parser.
package restpath

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Target is what a request is about, and its verb as RBAC has it.
type Target = request.RequestInfo

var parser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// TargetOf reads a request's method and path. One that makes no sense names no resource.
func TargetOf(r *http.Request) *Target {
	target, err := parser.NewRequestInfo(r)
	if err != nil {
		return &Target{Path: r.URL.Path}
	}
	return target
}

// ResourceOf is the resource that a target names.
func ResourceOf(t *Target) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: t.APIGroup, Version: t.APIVersion, Resource: t.Resource}
}
