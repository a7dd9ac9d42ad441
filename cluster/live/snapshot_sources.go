package live

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/internal/manifest"
)

// snapshotSource is one kind that a snapshot lists.
type snapshotSource struct {
	schema.GroupKind
	// only is the namespace/name of the one object to take, or empty for all.
	only string
}

// snapshotKinds has pods before their owners, so that a pod's owner is in the
// snapshot even if it was made while that was taken. The server says which of
// these it has, and in which version.
var snapshotKinds = []struct{ group, kinds string }{
	{"", "Pod Node"},
	{"apps", "ReplicaSet ControllerRevision Deployment StatefulSet DaemonSet"},
	{"batch", "Job CronJob"},
	{"policy", "PodDisruptionBudget PodSecurityPolicy"},
	{"autoscaling", "HorizontalPodAutoscaler"},
	{"", "ReplicationController PersistentVolumeClaim PersistentVolume Service ServiceAccount ResourceQuota LimitRange Namespace"},
	{"storage.k8s.io", "StorageClass CSIDriver CSINode"},
	{"scheduling.k8s.io", "PriorityClass"},
	{"node.k8s.io", "RuntimeClass"},
	{"resource.k8s.io", "DeviceClass ResourceClaim ResourceClaimTemplate"},
	{"networking.k8s.io", "Ingress IngressClass NetworkPolicy"},
	{"admissionregistration.k8s.io", "MutatingWebhookConfiguration ValidatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding"},
	{"rbac.authorization.k8s.io", "Role RoleBinding ClusterRole ClusterRoleBinding"},
	{manifest.CRD.Group, manifest.CRD.Kind},

	{"config.openshift.io", "ClusterVersion ClusterOperator Infrastructure FeatureGate"},
	{"machineconfiguration.openshift.io", "MachineConfigPool"},
	{"apps.openshift.io", "DeploymentConfig"},
	{"route.openshift.io", "Route"},

	// What makes and removes nodes or pods.
	{"karpenter.sh", "NodePool"},
	{"autoscaling.openshift.io", "MachineAutoscaler"},
	{"autoscaling.k8s.io", "VerticalPodAutoscaler"},
	{"keda.sh", "ScaledObject"},
	{"argoproj.io", "Rollout"},

	// What sends traffic to pods.
	{"gateway.networking.k8s.io", "HTTPRoute GRPCRoute"},
	{"elbv2.k8s.aws", "TargetGroupBinding"},

	// The operators that answer a drain.
	{"postgresql.cnpg.io", "Cluster"},
	{"acid.zalan.do", "OperatorConfiguration"},
	{"longhorn.io", "Setting Volume Replica"},
	{"ceph.rook.io", "CephCluster CephBlockPool CephFilesystem CephObjectStore"},
	{"kubevirt.io", "KubeVirt VirtualMachineInstance"},
	{"elasticsearch.k8s.elastic.co", "Elasticsearch"},
}

// snapshotConfigMaps are those that bear on an update. Others may hold anything.
var snapshotConfigMaps = []string{"openshift-config/admin-acks", "openshift-config-managed/admin-gates", "kube-system/cluster-autoscaler-status"}

func snapshotSources() (sources []snapshotSource) {
	for _, row := range snapshotKinds {
		for kind := range strings.FieldsSeq(row.kinds) {
			sources = append(sources, snapshotSource{GroupKind: schema.GroupKind{Group: row.group, Kind: kind}})
		}
	}
	for _, name := range snapshotConfigMaps {
		sources = append(sources, snapshotSource{schema.GroupKind{Kind: "ConfigMap"}, name})
	}
	return sources
}

// referredKind is the custom kind, if any, that a rehearsal of an object needs
// too: that of a workload's controller, or of an admission policy's parameters.
func referredKind(kind schema.GroupKind, object *unstructured.Unstructured) (referred schema.GroupKind, found bool) {
	switch kind.Kind {
	case "Pod", "ReplicaSet", "Deployment", "StatefulSet":
		for _, owner := range object.GetOwnerReferences() {
			if owner.Controller != nil && *owner.Controller {
				referred = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
			}
		}
	case "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy":
		parameters, _, _ := unstructured.NestedStringMap(object.Object, "spec", "paramKind")
		referred = schema.FromAPIVersionAndKind(parameters["apiVersion"], parameters["kind"]).GroupKind()
	}
	// The group of a custom kind has a dot, which also rules out Secrets and ConfigMaps.
	return referred, strings.Contains(referred.Group, ".")
}
