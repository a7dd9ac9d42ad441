package rest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/handler3"
)

// openAPIDocument has no schemas, since no module holds those of the built-in
// kinds. It has what Helm and kubectl look for: that the server validates fields.
type openAPIDocument struct {
	OpenAPI string                 `json:"openapi"`
	Paths   map[string]openAPIPath `json:"paths"`
}

type openAPIPath struct {
	Patch struct {
		Kind       metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		Parameters []openAPIParameter      `json:"parameters"`
	} `json:"patch"`
}

type openAPIParameter struct {
	Name string `json:"name"`
	In   string `json:"in"`
}

// openAPI returns the document of the group and version at a path, or with none the index of all.
func openAPI(groups []*group, path string) (any, error) {
	index := handler3.OpenAPIV3Discovery{Paths: map[string]handler3.OpenAPIV3DiscoveryGroupVersion{}}
	for _, g := range groups {
		for _, v := range g.versions {
			if v.path() == path {
				return v.openAPI(), nil
			}
			index.Paths[v.path()] = handler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: "/openapi/v3/" + v.path()}
		}
	}
	if path != "" {
		return nil, errNoSuchPath
	}
	return index, nil
}

func (v *groupVersion) openAPI() openAPIDocument {
	document := openAPIDocument{OpenAPI: "3.0.0", Paths: map[string]openAPIPath{}}
	for _, kind := range v.kinds {
		var path openAPIPath
		path.Patch.Kind = metav1.GroupVersionKind(kind.GroupVersionKind)
		path.Patch.Parameters = []openAPIParameter{{"fieldValidation", "query"}, {"dryRun", "query"}}
		document.Paths["/"+v.path()+"/"+kind.Resource+"/{name}"] = path
	}
	return document
}
