// Package versions shows an object of a built-in kind in another API version.
package versions

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/manifest"
)

type fields = map[string]any

var autoscalerV1 = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}

// Convert returns an unstructured copy of an object in another version of its kind.
func Convert(object kube.Object, to schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	content, err := objects.Fields(object)
	if err != nil {
		return nil, err
	}
	converted := manifest.Convert(&unstructured.Unstructured{Object: objects.CopyJSON(content).(fields)})
	if converted.GroupVersionKind() == autoscalerV1 {
		autoscalerFromV1(converted.Object)
	}
	converted.SetGroupVersionKind(to)
	spec := objects.Map(converted.Object, "spec")
	switch {
	case spec == nil:
	case to == autoscalerV1:
		autoscalerToV1(converted.Object)
	case to.Kind == autoscalerV1.Kind && to.Version == "v2beta1":
		betaMetrics(spec)
	case to.Kind == "Ingress" && to.Version == "v1beta1":
		betaIngress(spec)
	case to.Kind == kube.CRDs.Kind && to.Version == "v1beta1":
		betaDefinition(spec)
	case to.Kind == "PriorityLevelConfiguration" && (to.Version == "v1beta1" || to.Version == "v1beta2"):
		limited := objects.Map(spec, "limited")
		manifest.Move(limited, "nominalConcurrencyShares", limited, "assuredConcurrencyShares")
	}
	return converted, nil
}

func betaIngress(spec fields) {
	manifest.Move(spec, "defaultBackend", spec, "backend")
	backends := []fields{objects.Map(spec, "backend")}
	for _, rule := range objects.Maps(spec, "rules") {
		for _, path := range objects.Maps(rule, "http", "paths") {
			backends = append(backends, objects.Map(path, "backend"))
		}
	}
	for _, backend := range backends {
		service := objects.Map(backend, "service")
		manifest.Move(service, "name", backend, "serviceName")
		manifest.Move(objects.Map(service, "port"), "name", backend, "servicePort")
		manifest.Move(objects.Map(service, "port"), "number", backend, "servicePort")
		delete(backend, "service")
	}
}

// betaDefinition states once what all versions have alike, as the beta did.
func betaDefinition(spec fields) {
	versions := objects.Maps(spec, "versions")
	if len(versions) == 0 {
		return
	}
	spec["version"] = versions[0]["name"]
	for _, version := range versions {
		for _, column := range objects.Maps(version, "additionalPrinterColumns") {
			manifest.Move(column, "jsonPath", column, "JSONPath")
		}
	}
	for _, names := range [][2]string{{"schema", "validation"}, {"subresources", "subresources"}, {"additionalPrinterColumns", "additionalPrinterColumns"}} {
		alike := true
		for _, version := range versions {
			alike = alike && fieldpath.Equal(version[names[0]], versions[0][names[0]])
		}
		for _, version := range versions {
			if alike {
				manifest.Move(version, names[0], spec, names[1])
			}
		}
	}
	conversion := objects.Map(spec, "conversion")
	manifest.Move(objects.Map(conversion, "webhook"), "clientConfig", conversion, "webhookClientConfig")
	manifest.Move(objects.Map(conversion, "webhook"), "conversionReviewVersions", conversion, "conversionReviewVersions")
	delete(conversion, "webhook")
}
