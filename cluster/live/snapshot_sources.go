package live

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// snapshotSource is one kind that a snapshot lists.
type snapshotSource struct {
	group, versions, kind, resource string
	// only is the namespace/name of the one object to take, or empty for all.
	only string
}

func (s snapshotSource) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: s.group, Kind: s.kind}
}

func (s snapshotSource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: s.group, Resource: s.resource}
}

func (s snapshotSource) String() string {
	return strings.TrimSpace(s.groupResource().String() + " " + s.only)
}

// snapshotSources has pods before their owners, so that a pod's owner is in the
// snapshot even if it was made while that was taken.
var snapshotSources = []snapshotSource{
	{"", "v1", "Pod", "pods", ""},
	{"", "v1", "Node", "nodes", ""},
	{"apps", "v1", "ReplicaSet", "replicasets", ""},
	{"apps", "v1", "ControllerRevision", "controllerrevisions", ""},
	{"apps", "v1", "Deployment", "deployments", ""},
	{"apps", "v1", "StatefulSet", "statefulsets", ""},
	{"apps", "v1", "DaemonSet", "daemonsets", ""},
	{"batch", "v1", "Job", "jobs", ""},
	{"batch", "v1 v1beta1", "CronJob", "cronjobs", ""},
	{"policy", "v1 v1beta1", "PodDisruptionBudget", "poddisruptionbudgets", ""},
	{"autoscaling", "v2 v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", ""},
	{"", "v1", "ReplicationController", "replicationcontrollers", ""},
	{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", ""},
	{"", "v1", "PersistentVolume", "persistentvolumes", ""},
	{"storage.k8s.io", "v1", "StorageClass", "storageclasses", ""},
	{"storage.k8s.io", "v1", "CSIDriver", "csidrivers", ""},
	{"storage.k8s.io", "v1", "CSINode", "csinodes", ""},
	{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", ""},
	{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", ""},
	{"", "v1", "Service", "services", ""},
	{"", "v1", "ServiceAccount", "serviceaccounts", ""},
	{"", "v1", "ResourceQuota", "resourcequotas", ""},
	{"", "v1", "LimitRange", "limitranges", ""},
	{"", "v1", "Namespace", "namespaces", ""},
	{"admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", ""},
	{"admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", ""},
	// An update fails on a binding whose role it changes.
	{"rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", ""},
	{"rbac.authorization.k8s.io", "v1", "ClusterRoleBinding", "clusterrolebindings", ""},
	{"config.openshift.io", "v1", "ClusterVersion", "clusterversions", ""},
	{"config.openshift.io", "v1", "ClusterOperator", "clusteroperators", ""},
	{"config.openshift.io", "v1", "Infrastructure", "infrastructures", ""},
	{"machineconfiguration.openshift.io", "v1", "MachineConfigPool", "machineconfigpools", ""},
	// Other ConfigMaps do not bear on an update, and may hold anything.
	{"", "v1", "ConfigMap", "configmaps", "openshift-config/admin-acks"},
	{"", "v1", "ConfigMap", "configmaps", "openshift-config-managed/admin-gates"},
}
