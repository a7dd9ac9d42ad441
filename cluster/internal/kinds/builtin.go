package kinds

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

const workload = Namespaced | Status | Generations

// builtIn is what Kubernetes 1.34 stores by default, preferred versions first.
var builtIn = newTable([]*Kind{
	typed(kube.Namespaces, "namespaces", Status),
	typed(kube.Nodes, "nodes", Status),
	typed(kube.Pods, "pods", workload),
	typed(kube.Services, "services", Namespaced|Status|CreateOnUpdate),
	typed(kube.ServiceAccounts, "serviceaccounts", Namespaced),
	typed(kube.ConfigMaps, "configmaps", Namespaced),
	typed(kube.Secrets, "secrets", Namespaced),
	typed(kube.Claims, "persistentvolumeclaims", Namespaced|Status),
	typed(kube.Volumes, "persistentvolumes", Status),
	typed(kube.Deployments, "deployments", workload),
	typed(kube.ReplicaSets, "replicasets", workload),
	typed(kube.StatefulSets, "statefulsets", workload),
	typed(kube.DaemonSets, "daemonsets", workload),
	typed(kube.ControllerRevisions, "controllerrevisions", Namespaced),
	typed(kube.Jobs, "jobs", workload),
	typed(kube.CronJobs, "cronjobs", workload),
	typed(kube.Budgets, "poddisruptionbudgets", workload|NeedsVersion),
	typed(kube.EndpointSlices, "endpointslices", Namespaced|Generations),
	typed(kube.PriorityClasses, "priorityclasses", Generations),
	typed(kube.StorageClasses, "storageclasses", 0),
	typed(kube.Roles, "roles", Namespaced|CreateOnUpdate),
	typed(kube.RoleBindings, "rolebindings", Namespaced|CreateOnUpdate),
	typed(kube.ClusterRoles, "clusterroles", CreateOnUpdate),
	typed(kube.ClusterRoleBindings, "clusterrolebindings", CreateOnUpdate),
	typed(kube.ValidatingWebhooks, "validatingwebhookconfigurations", Generations|NeedsVersion),
	typed(kube.MutatingWebhooks, "mutatingwebhookconfigurations", Generations|NeedsVersion),

	loose("v1", "Endpoints", "endpoints", Namespaced|CreateOnUpdate),
	loose("v1", "Event", "events", Namespaced|CreateOnUpdate),
	loose("v1", "LimitRange", "limitranges", Namespaced|CreateOnUpdate),
	loose("v1", "PodTemplate", "podtemplates", Namespaced|Generations),
	loose("v1", "ReplicationController", "replicationcontrollers", workload),
	loose("v1", "ResourceQuota", "resourcequotas", Namespaced|Status),
	loose("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", Status|Generations|NeedsVersion),
	loose("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", Generations|NeedsVersion),
	loose("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", Status|Generations|NeedsVersion),
	loose("apiregistration.k8s.io/v1", "APIService", "apiservices", Status|NeedsVersion),
	loose("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", Namespaced|Status),
	loose("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", Namespaced|Status),
	loose("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests", Status),
	loose("coordination.k8s.io/v1", "Lease", "leases", Namespaced|NeedsVersion|CreateOnUpdate),
	loose("events.k8s.io/v1", "Event", "events", Namespaced|CreateOnUpdate),
	loose("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "flowschemas", Status|Generations),
	loose("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", "prioritylevelconfigurations", Status|Generations),
	loose("networking.k8s.io/v1", "IPAddress", "ipaddresses", 0),
	loose("networking.k8s.io/v1", "Ingress", "ingresses", workload),
	loose("networking.k8s.io/v1", "IngressClass", "ingressclasses", Generations),
	loose("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", Namespaced|Generations),
	loose("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs", Status),
	loose("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", NeedsVersion|CreateOnUpdate),
	loose("resource.k8s.io/v1", "DeviceClass", "deviceclasses", Generations),
	loose("resource.k8s.io/v1", "ResourceClaim", "resourceclaims", Namespaced|Status),
	loose("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates", Namespaced),
	loose("resource.k8s.io/v1", "ResourceSlice", "resourceslices", Generations),
	loose("storage.k8s.io/v1", "CSIDriver", "csidrivers", NeedsVersion),
	loose("storage.k8s.io/v1", "CSINode", "csinodes", NeedsVersion),
	loose("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", Namespaced|NeedsVersion),
	loose("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", Status|NeedsVersion),
	loose("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses", 0),
})

func typed[T kube.Object](kind kube.Typed[T], resource string, traits Trait) *Kind {
	return &Kind{
		GroupVersionKind: kind.WithVersion("v1"), Stored: "v1", Resource: resource,
		traits: traits, goType: reflect.TypeFor[T]().Elem(),
	}
}

func loose(apiVersion, kind, resource string, traits Trait) *Kind {
	full := schema.FromAPIVersionAndKind(apiVersion, kind)
	return &Kind{GroupVersionKind: full, Stored: full.Version, Resource: resource, traits: traits}
}
