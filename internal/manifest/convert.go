package manifest

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// fields is a mapping inside an unstructured object.
type fields = map[string]any

// conversion takes an old API version to the current one. Its rewrite, if any,
// moves fields and writes out the old defaults that the new version changed.
type conversion struct {
	to      string
	rewrite func(object fields)
}

var conversions = func() map[schema.GroupVersionKind]conversion {
	table := map[schema.GroupVersionKind]conversion{}
	for _, row := range []struct {
		from, kinds, to string
		rewrite         func(fields)
	}{
		{"extensions/v1beta1", "Deployment", "apps/v1", extensionsDeployment},
		{"extensions/v1beta1", "DaemonSet", "apps/v1", updatedOnDelete},
		{"extensions/v1beta1", "ReplicaSet", "apps/v1", selectTemplate},
		{"apps/v1beta1", "Deployment", "apps/v1", selectTemplate},
		{"apps/v1beta1", "StatefulSet", "apps/v1", updatedOnDelete},
		{"apps/v1beta1", "ControllerRevision", "apps/v1", nil},
		{"apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", "apps/v1", nil},
		{"batch/v1beta1 batch/v2alpha1", "CronJob", "batch/v1", nil},
		{"policy/v1beta1", "PodDisruptionBudget", "policy/v1", betaBudget},
		{"rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1", "ClusterRole ClusterRoleBinding Role RoleBinding", "rbac.authorization.k8s.io/v1", nil},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "apiextensions.k8s.io/v1", betaCRD},
		{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", betaWebhooks},
		{"admissionregistration.k8s.io/v1beta1 admissionregistration.k8s.io/v1alpha1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", "admissionregistration.k8s.io/v1", nil},
		{"apiregistration.k8s.io/v1beta1", "APIService", "apiregistration.k8s.io/v1", nil},
		{"autoscaling/v2beta1", "HorizontalPodAutoscaler", "autoscaling/v2", betaAutoscaler},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2", nil},
		{"coordination.k8s.io/v1beta1", "Lease", "coordination.k8s.io/v1", nil},
		{"discovery.k8s.io/v1beta1", "EndpointSlice", "discovery.k8s.io/v1", nil},
		{"events.k8s.io/v1beta1", "Event", "events.k8s.io/v1", nil},
		{"extensions/v1beta1 networking.k8s.io/v1beta1", "Ingress", "networking.k8s.io/v1", betaIngress},
		{"extensions/v1beta1", "NetworkPolicy", "networking.k8s.io/v1", nil},
		{"networking.k8s.io/v1beta1", "IngressClass", "networking.k8s.io/v1", nil},
		{"flowcontrol.apiserver.k8s.io/v1alpha1 flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3",
			"FlowSchema PriorityLevelConfiguration", "flowcontrol.apiserver.k8s.io/v1", betaFlowControl},
		{"node.k8s.io/v1beta1", "RuntimeClass", "node.k8s.io/v1", nil},
		{"scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1alpha1", "PriorityClass", "scheduling.k8s.io/v1", nil},
		{"storage.k8s.io/v1beta1", "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment", "storage.k8s.io/v1", nil},
	} {
		for from := range strings.FieldsSeq(row.from) {
			for kind := range strings.FieldsSeq(row.kinds) {
				table[schema.FromAPIVersionAndKind(from, kind)] = conversion{row.to, row.rewrite}
			}
		}
	}
	return table
}()

// Convert returns a built-in object in the current API version of its kind. It
// never changes its argument, and returns that if there is nothing to do.
func Convert(object *unstructured.Unstructured) *unstructured.Unstructured {
	conversion, old := conversions[object.GroupVersionKind()]
	if !old {
		return object
	}
	object = object.DeepCopy()
	object.SetAPIVersion(conversion.to)
	if conversion.rewrite != nil {
		conversion.rewrite(object.Object)
	}
	return object
}

// Current returns the version of a kind that [Convert] gives.
func Current(kind schema.GroupVersionKind) schema.GroupVersionKind {
	if conversion, old := conversions[kind]; old {
		return schema.FromAPIVersionAndKind(conversion.to, kind.Kind)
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
	move(spec, "backend", spec, "defaultBackend")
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
		move(backend, "servicePort", port, by)
		backend["service"] = fields{"port": port}
		move(backend, "serviceName", child(backend, "service"), "name")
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
			move(source, "target", source, "describedObject")
			target, metric := fields{}, fields{}
			for _, form := range [][3]string{
				{"targetValue", "value", "Value"}, {"targetAverageValue", "averageValue", "AverageValue"},
				{"averageValue", "averageValue", "AverageValue"}, {"targetAverageUtilization", "averageUtilization", "Utilization"},
			} {
				if move(source, form[0], target, form[1]) {
					target["type"] = form[2]
				}
			}
			source["target"] = target
			if move(source, "metricName", metric, "name") {
				move(source, "selector", metric, "selector")
				move(source, "metricSelector", metric, "selector")
				source["metric"] = metric
			}
		}
	}
}

func betaFlowControl(object fields) {
	limited := child(object, "spec", "limited")
	move(limited, "assuredConcurrencyShares", limited, "nominalConcurrencyShares")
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

func move(from fields, name string, to fields, newName string) (moved bool) {
	value := from[name]
	delete(from, name)
	if moved = value != nil && to != nil; moved {
		to[newName] = value
	}
	return moved
}
