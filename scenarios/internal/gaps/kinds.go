package gaps

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// The built-in kinds, by name, besides those that are gaps.
const (
	modelledKinds = "Namespace Node Pod Service ServiceAccount ConfigMap Secret PersistentVolumeClaim PersistentVolume LimitRange ReplicationController " +
		"ResourceQuota Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision Job CronJob HorizontalPodAutoscaler PodDisruptionBudget " +
		"EndpointSlice PriorityClass Role RoleBinding ClusterRole ClusterRoleBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding " +
		"CustomResourceDefinition Ingress IngressClass RuntimeClass StorageClass CSIDriver CSINode"
	// Device claims and storage capacity are gaps of the pods and drivers that use them.
	kindsWithNoBearing = "ComponentStatus Endpoints Event PodTemplate APIService CertificateSigningRequest Lease FlowSchema PriorityLevelConfiguration " +
		"IPAddress NetworkPolicy ServiceCIDR DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice CSIStorageCapacity VolumeAttachment " +
		"VolumeAttributesClass MutatingAdmissionPolicy"
)

const noAutoscaling = "this autoscaler is not simulated: replicas and requests are assumed to stay as they are"

// kindGaps has the assumption made about each other kind that bears on an update.
var kindGaps = map[schema.GroupKind]string{
	{Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler"}:   noAutoscaling,
	{Group: "keda.sh", Kind: "ScaledObject"}:                       noAutoscaling,
	{Group: "autoscaling.openshift.io", Kind: "MachineAutoscaler"}: "it is not simulated: no node is added, unless the dump has the cluster autoscaler's status",
	{Group: "policy", Kind: "PodSecurityPolicy"}:                   "pod security policies are not enforced: they are assumed to refuse no pod",

	kube.MutatingWebhooks.GroupKind:   "webhooks are not called: one with a ready pod is assumed to change nothing",
	kube.ValidatingWebhooks.GroupKind: "webhooks are not called: one with a ready pod is assumed to admit everything",

	{Group: kube.MutatingWebhooks.Group, Kind: "MutatingAdmissionPolicyBinding"}: "mutating policies are not evaluated: they are assumed to change nothing",
}
