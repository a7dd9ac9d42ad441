package manifest

import (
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
			move(column, "JSONPath", column, "jsonPath")
		}
	}
	for _, name := range []string{"version", "validation", "subresources", "additionalPrinterColumns", "preserveUnknownFields"} {
		delete(spec, name)
	}
	conversion, webhook := child(spec, "conversion"), fields{"conversionReviewVersions": []any{"v1beta1"}}
	move(conversion, "conversionReviewVersions", webhook, "conversionReviewVersions")
	if move(conversion, "webhookClientConfig", webhook, "clientConfig") {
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
