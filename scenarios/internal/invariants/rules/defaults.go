package rules

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
)

// wanted returns a copy of a manifest as it must be created.
func (o *orchestrator) wanted(t *task) tree {
	var content tree
	if t.Typed != nil && mergers[t.kind] != nil && !slices.Contains(boundKinds, t.kind) {
		content = treeOf(t.Typed)
	} else {
		content = runtime.DeepCopyJSON(t.Object.Object)
	}
	if !slices.ContainsFunc(t.Object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind != versionKey.Kind }) {
		owner := tree{"apiVersion": api.ClusterVersionKind.GroupVersion().String(), "kind": versionKey.Kind, "name": versionKey.Name, "uid": string(o.version.UID)}
		if !t.createOnly || t.isOperator() {
			owner["controller"] = true
		}
		content = with(content, "metadata.ownerReferences", list{owner})
	}
	switch t.Key.Kind {
	case kube.Deployments.Kind, kube.DaemonSets.Kind:
		o.injectProxy(content, strings.Split(t.annotation("config.openshift.io/inject-proxy"), ","))
	case kube.CRDs.Kind:
		kind, _ := at(content, "spec.names.kind").(string)
		fill(content, "spec", tree{"conversion": tree{}})
		fill(content, "spec.names", tree{"singular": strings.ToLower(kind), "listKind": kind + "List"})
		fill(content, "spec.conversion", tree{"strategy": "None"})
		fill(content, "spec.conversion.webhook.clientConfig.service", tree{"port": int64(443)})
	case "SecurityContextConstraints":
		for name := range strings.FieldsSeq("allowHostDirVolumePlugin allowHostIPC allowHostNetwork allowHostPID allowHostPorts allowPrivilegedContainer readOnlyRootFilesystem") {
			fill(content, "", tree{name: false})
		}
		fill(content, "", tree{
			"allowPrivilegeEscalation": true, "allowedCapabilities": nil, "defaultAddCapabilities": nil, "requiredDropCapabilities": nil, "priority": nil, "volumes": nil,
		})
	case "OperatorGroup":
		fill(content, "", tree{"spec": tree{}})
		fill(content, "spec", tree{"upgradeStrategy": "Default"})
	case api.ClusterOperatorKind.Kind:
		delete(content, "status")
		fill(content, "", tree{"spec": tree{}})
	}
	return content
}

func (o *orchestrator) injectProxy(workload tree, containers []string) {
	if o.proxy == (proxy{}) {
		return
	}
	for _, path := range []string{"containers", "initContainers"} {
		each(workload, "spec.template.spec."+path, func(container tree) {
			if name, _ := container["name"].(string); slices.Contains(containers, name) {
				container["env"] = append(entries(container["env"]),
					tree{"name": "HTTP_PROXY", "value": o.proxy.HTTP}, tree{"name": "HTTPS_PROXY", "value": o.proxy.HTTPS}, tree{"name": "NO_PROXY", "value": o.proxy.Except})
			}
		})
	}
}

// defaulted fills in, in place, what the operator does before it compares a manifest with a live object.
func defaulted(kind string, manifest tree) tree {
	jobDefaults := tree{"backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false}
	switch kind {
	case "Deployment.apps":
		fill(manifest, "spec", tree{"replicas": int64(1)})
		fill(manifest, "spec.strategy", tree{"type": "RollingUpdate"})
		if at(manifest, "spec.strategy.type") == "RollingUpdate" {
			fill(manifest, "spec.strategy", tree{"rollingUpdate": tree{}})
			fill(manifest, "spec.strategy.rollingUpdate", tree{"maxSurge": "25%", "maxUnavailable": "25%"})
		}
	case "Job.batch":
		fill(manifest, "spec", jobDefaults)
	case "CronJob.batch":
		fill(manifest, "spec", tree{"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1)})
		fill(manifest, "spec.jobTemplate.spec", jobDefaults)
		each(manifest, "spec.jobTemplate.spec.template.spec", defaultPod)
	case "Service":
		fill(manifest, "spec", tree{"type": "ClusterIP"})
		fill(manifest, "spec.ports", tree{"protocol": "TCP"})
		each(manifest, "spec.ports", func(port tree) {
			if port["targetPort"] == int64(0) {
				port["targetPort"] = port["port"]
			}
		})
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		fill(manifest, "roleRef", tree{"apiGroup": "rbac.authorization.k8s.io"})
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		fill(manifest, "webhooks", tree{"failurePolicy": "Fail", "matchPolicy": "Equivalent", "namespaceSelector": tree{}, "objectSelector": tree{}, "timeoutSeconds": int64(10)})
		fill(manifest, "webhooks.rules", tree{"scope": "*"})
	}
	if mergers[kind] != nil {
		each(manifest, "spec.template.spec", defaultPod)
	}
	return manifest
}

func defaultPod(pod tree) {
	fill(pod, "", tree{"dnsPolicy": "ClusterFirst", "terminationGracePeriodSeconds": int64(30)})
	containers := slices.Concat(entries(pod["containers"]), entries(pod["initContainers"]))
	fill(containers, "env.valueFrom.fieldRef", tree{"apiVersion": "v1"})
	fill(containers, "ports", tree{"protocol": "TCP"})
	if pod["hostNetwork"] == true {
		each(containers, "ports", func(port tree) { fill(port, "", tree{"hostPort": port["containerPort"]}) })
	}
	for _, probe := range []string{"livenessProbe", "readinessProbe"} {
		fill(containers, probe, tree{"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)})
		fill(containers, probe+".httpGet", tree{"scheme": "HTTP"})
	}
	each(pod, "volumes", func(volume tree) {
		if len(volume) == 1 {
			volume["emptyDir"] = tree{}
		}
		if at(volume, "projected.defaultMode") == nil {
			fill(volume, "projected.sources.serviceAccountToken", tree{"expirationSeconds": int64(3600)})
		}
		for _, source := range []string{"secret", "configMap", "downwardAPI", "projected"} {
			fill(volume, source, tree{"defaultMode": int64(0o644)})
		}
		fill(volume, "hostPath", tree{"type": ""})
	})
}
