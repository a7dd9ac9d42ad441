package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CRD is the kind of custom resource definitions.
var CRD = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// Defines returns the kind that a CRD defines, and its scope.
func Defines(crd *unstructured.Unstructured) (kind schema.GroupKind, clusterScoped bool) {
	spec := child(crd.Object, "spec")
	kind.Group, _ = spec["group"].(string)
	kind.Kind, _ = child(spec, "names")["kind"].(string)
	return kind, spec["scope"] == "Cluster"
}

// OpenCRD returns an established CRD that admits any object of a kind, for when
// the real definition is not at hand.
func OpenCRD(kind schema.GroupVersionKind, clusterScoped bool) *unstructured.Unstructured {
	singular, scope := strings.ToLower(kind.Kind), "Namespaced"
	if clusterScoped {
		scope = "Cluster"
	}
	names := fields{"kind": kind.Kind, "listKind": kind.Kind + "List", "singular": singular, "plural": plural(singular)}
	crd := &unstructured.Unstructured{Object: fields{
		"spec": fields{"group": kind.Group, "scope": scope, "names": names},
		"status": fields{
			"acceptedNames":  maps.Clone(names),
			"storedVersions": []any{kind.Version},
			"conditions":     []any{fields{"type": "NamesAccepted", "status": "True"}, fields{"type": "Established", "status": "True"}},
		},
	}}
	crd.SetGroupVersionKind(CRD.WithVersion("v1"))
	crd.SetName(plural(singular) + "." + kind.Group)
	Open(crd, kind.Version)
	return crd
}

// Open changes a CRD so that it admits any object in each of its versions and
// in the given ones, and calls no webhook to convert them.
func Open(crd *unstructured.Unstructured, served ...string) {
	spec := child(crd.Object, "spec")
	if spec == nil {
		return
	}
	versions := children(spec, "versions")
	for _, name := range served {
		if !slices.ContainsFunc(versions, func(version fields) bool { return version["name"] == name }) {
			versions = append(versions, fields{"name": name, "storage": len(versions) == 0, "subresources": fields{"status": fields{}}})
		}
	}
	list := make([]any, len(versions))
	for i, version := range versions {
		name, _ := version["name"].(string)
		version["schema"], version["served"] = openSchema(), version["served"] == true || slices.Contains(served, name)
		delete(version, "selectableFields")
		list[i] = version
	}
	spec["versions"], spec["conversion"] = list, fields{"strategy": "None"}
	delete(spec, "preserveUnknownFields")
	admitGroup(crd.Object)
}

var (
	takesES  = regexp.MustCompile(`(ss|us|dns|x|ch|sh)$`)
	takesIES = regexp.MustCompile(`[^aeiou]y$`)
)

// plural guesses as kinds are usually named. A wrong guess matters only if the
// real CRD is applied later.
func plural(singular string) string {
	switch {
	case takesES.MatchString(singular):
		return singular + "es"
	case takesIES.MatchString(singular):
		return strings.TrimSuffix(singular, "y") + "ies"
	}
	return strings.TrimSuffix(singular, "s") + "s"
}

// betaCRD moves what the beta had once for all versions under each of them.
// Its schema need not be structural, as v1 demands, so an open one replaces it.
func betaCRD(object fields) {
	spec := child(object, "spec")
	if spec == nil {
		return
	}
	setDefault(spec, "scope", "Namespaced")
	if len(children(spec, "versions")) == 0 {
		spec["versions"] = []any{fields{"name": spec["version"], "served": true, "storage": true}}
	}
	for _, version := range children(spec, "versions") {
		version["schema"] = openSchema()
		for _, name := range []string{"subresources", "additionalPrinterColumns"} {
			if spec[name] != nil {
				setDefault(version, name, runtime.DeepCopyJSONValue(spec[name]))
			}
		}
		for _, column := range children(version, "additionalPrinterColumns") {
			Move(column, "JSONPath", column, "jsonPath")
		}
	}
	for _, name := range []string{"version", "validation", "subresources", "additionalPrinterColumns", "preserveUnknownFields"} {
		delete(spec, name)
	}
	conversion, webhook := child(spec, "conversion"), fields{"conversionReviewVersions": []any{"v1beta1"}}
	Move(conversion, "conversionReviewVersions", webhook, "conversionReviewVersions")
	if Move(conversion, "webhookClientConfig", webhook, "clientConfig") {
		conversion["webhook"] = webhook
	}
	admitGroup(object)
}

func openSchema() fields {
	return fields{"openAPIV3Schema": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
}

// admitGroup adds the annotation without which v1 refuses a CRD in one of the
// Kubernetes project's own groups.
func admitGroup(crd fields) {
	group, _ := child(crd, "spec")["group"].(string)
	if strings.HasSuffix("."+group, ".k8s.io") || strings.HasSuffix("."+group, ".kubernetes.io") {
		setDefault(child(crd, "metadata"), "annotations", fields{})
		setDefault(child(crd, "metadata", "annotations"), "api-approved.kubernetes.io", "unapproved")
	}
}
