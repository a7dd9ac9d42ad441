package manifest

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/internal/kinds"
)

// fields is a mapping inside an unstructured object.
type fields = map[string]any

// rewrites move the fields of an old API version, and write out its defaults
// that the current version changed. Other old versions differ only in name.
var rewrites = map[[2]string]func(object fields){
	{"extensions/v1beta1", "Deployment"}:                                       extensionsDeployment,
	{"extensions/v1beta1", "DaemonSet"}:                                        updatedOnDelete,
	{"extensions/v1beta1", "ReplicaSet"}:                                       selectTemplate,
	{"extensions/v1beta1", "Ingress"}:                                          betaIngress,
	{"networking.k8s.io/v1beta1", "Ingress"}:                                   betaIngress,
	{"apps/v1beta1", "Deployment"}:                                             selectTemplate,
	{"apps/v1beta1", "StatefulSet"}:                                            updatedOnDelete,
	{"policy/v1beta1", "PodDisruptionBudget"}:                                  betaBudget,
	{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"}:               betaCRD,
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration"}:   betaWebhooks,
	{"admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration"}: betaWebhooks,
	{"autoscaling/v2beta1", "HorizontalPodAutoscaler"}:                         betaAutoscaler,
	{"flowcontrol.apiserver.k8s.io/v1alpha1", "PriorityLevelConfiguration"}:    betaFlowControl,
	{"flowcontrol.apiserver.k8s.io/v1beta1", "PriorityLevelConfiguration"}:     betaFlowControl,
	{"flowcontrol.apiserver.k8s.io/v1beta2", "PriorityLevelConfiguration"}:     betaFlowControl,
}

// Convert returns a built-in object in the current API version of its kind. It
// never changes its argument, and returns that if there is nothing to do.
func Convert(object *unstructured.Unstructured) *unstructured.Unstructured {
	old := object.GroupVersionKind()
	current := Current(old)
	if current == old {
		return object
	}
	object = object.DeepCopy()
	object.SetGroupVersionKind(current)
	if rewrite := rewrites[[2]string{old.GroupVersion().String(), old.Kind}]; rewrite != nil {
		rewrite(object.Object)
	}
	return object
}

// Current returns the version of a kind that [Convert] gives.
func Current(kind schema.GroupVersionKind) schema.GroupVersionKind {
	if row, version := kinds.FindVersion(kind); row != nil && version.Superseded() {
		return row.Current()
	}
	return kind
}

// selectTemplate gives a workload the selector and labels that the first betas
// took from its template.
func selectTemplate(object fields) {
	spec := child(object, "spec")
	delete(spec, "rollbackTo")
	delete(spec, "templateGeneration")
	if labels := child(spec, "template", "metadata", "labels"); len(labels) > 0 {
		setDefault(spec, "selector", fields{"matchLabels": maps.Clone(labels)})
		setDefault(child(object, "metadata"), "labels", maps.Clone(labels))
	}
}

func extensionsDeployment(object fields) {
	selectTemplate(object)
	setDefault(child(object, "spec"), "strategy", fields{})
	if strategy := child(object, "spec", "strategy"); strategy["type"] != "Recreate" {
		setDefault(strategy, "rollingUpdate", fields{})
		setDefault(child(strategy, "rollingUpdate"), "maxUnavailable", int64(1))
		setDefault(child(strategy, "rollingUpdate"), "maxSurge", int64(1))
	}
}

func updatedOnDelete(object fields) {
	selectTemplate(object)
	setDefault(child(object, "spec"), "updateStrategy", fields{})
	setDefault(child(object, "spec", "updateStrategy"), "type", "OnDelete")
}

// betaBudget drops an empty selector, which matched no pod in the beta and
// matches all in v1.
func betaBudget(object fields) {
	selector := child(object, "spec", "selector")
	if selector != nil && len(child(selector, "matchLabels")) == 0 && len(children(selector, "matchExpressions")) == 0 {
		delete(child(object, "spec"), "selector")
	}
}

func betaWebhooks(object fields) {
	for _, webhook := range children(object, "webhooks") {
		setDefault(webhook, "failurePolicy", "Ignore")
		setDefault(webhook, "matchPolicy", "Exact")
		setDefault(webhook, "timeoutSeconds", int64(30))
		setDefault(webhook, "admissionReviewVersions", []any{"v1beta1"})
		if webhook["sideEffects"] != "None" {
			webhook["sideEffects"] = "NoneOnDryRun"
		}
	}
}

func betaIngress(object fields) {
	spec := child(object, "spec")
	Move(spec, "backend", spec, "defaultBackend")
	backends := []fields{child(spec, "defaultBackend")}
	for _, rule := range children(spec, "rules") {
		for _, path := range children(child(rule, "http"), "paths") {
			setDefault(path, "pathType", "ImplementationSpecific")
			backends = append(backends, child(path, "backend"))
		}
	}
	for _, backend := range backends {
		if backend["serviceName"] == nil {
			continue
		}
		port, by := fields{}, "number"
		if _, named := backend["servicePort"].(string); named {
			by = "name"
		}
		Move(backend, "servicePort", port, by)
		backend["service"] = fields{"port": port}
		Move(backend, "serviceName", child(backend, "service"), "name")
	}
}

func betaAutoscaler(object fields) {
	delete(child(object, "status"), "currentMetrics")
	for _, entry := range children(child(object, "spec"), "metrics") {
		for _, name := range []string{"resource", "containerResource", "pods", "object", "external"} {
			source := child(entry, name)
			if source == nil {
				continue
			}
			Move(source, "target", source, "describedObject")
			target, metric := fields{}, fields{}
			for _, form := range [][3]string{
				{"targetValue", "value", "Value"}, {"targetAverageValue", "averageValue", "AverageValue"},
				{"averageValue", "averageValue", "AverageValue"}, {"targetAverageUtilization", "averageUtilization", "Utilization"},
			} {
				if Move(source, form[0], target, form[1]) {
					target["type"] = form[2]
				}
			}
			source["target"] = target
			if Move(source, "metricName", metric, "name") {
				Move(source, "selector", metric, "selector")
				Move(source, "metricSelector", metric, "selector")
				source["metric"] = metric
			}
		}
	}
}

func betaFlowControl(object fields) {
	limited := child(object, "spec", "limited")
	Move(limited, "assuredConcurrencyShares", limited, "nominalConcurrencyShares")
}

// child returns the mapping at a path, or nil. The helpers that write do
// nothing to nil, so a malformed object passes through to be refused later.
func child(parent fields, path ...string) fields {
	for _, name := range path {
		parent, _ = parent[name].(fields)
	}
	return parent
}

// children returns the mappings in a list.
func children(parent fields, name string) (mappings []fields) {
	list, _ := parent[name].([]any)
	for _, item := range list {
		if mapping, ok := item.(fields); ok {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}

func setDefault(parent fields, name string, value any) {
	if parent != nil && (parent[name] == nil || parent[name] == "") {
		parent[name] = value
	}
}

// Move takes a field out of one mapping and, if it had a value, puts it in another.
func Move(from fields, name string, to fields, newName string) (moved bool) {
	value := from[name]
	delete(from, name)
	if moved = value != nil && to != nil; moved {
		to[newName] = value
	}
	return moved
}
