package kinds

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
)

const workload = Namespaced | Status | Generations

var (
	core       = always("v1")
	apps       = always("apps/v1")
	appsBeta1  = until("v1beta1", 16)
	appsBeta2  = until("v1beta2", 16)
	extensions = until("extensions/v1beta1", 16)
	// beta is one of the many versions that 1.22 removed.
	beta = until("v1beta1", 22)

	rbac        = []APIVersion{always("rbac.authorization.k8s.io/v1"), beta, gated("v1alpha1")}
	webhooks    = []APIVersion{always("admissionregistration.k8s.io/v1"), beta}
	policies    = []APIVersion{since("admissionregistration.k8s.io/v1", 30), gated("v1beta1"), gated("v1alpha1")}
	mutations   = []APIVersion{since("admissionregistration.k8s.io/v1", 36), gated("v1beta1"), gated("v1alpha1")}
	devices     = []APIVersion{since("resource.k8s.io/v1", 34), gated("v1beta2"), gated("v1beta1"), gated("v1alpha3")}
	addresses   = []APIVersion{since("networking.k8s.io/v1", 33), gated("v1beta1"), gated("v1alpha1")}
	flowControl = []APIVersion{
		since("flowcontrol.apiserver.k8s.io/v1", 29),
		between("v1beta3", 26, 32), between("v1beta2", 23, 29), between("v1beta1", 20, 26), gated("v1alpha1"),
	}
)

var table = []*Kind{
	row[corev1.Namespace]("namespaces ns", Typed|Status|ReturnsDeleted, core),
	row[corev1.Node]("nodes no", Typed|Status, core),
	row[corev1.Pod]("pods po", Typed|workload|InAll|ReturnsDeleted, core),
	row[corev1.Service]("services svc", Typed|Namespaced|Status|CreateOnUpdate|InAll|ReturnsDeleted, core),
	row[corev1.ServiceAccount]("serviceaccounts sa", Typed|Namespaced|ReturnsDeleted, core),
	row[corev1.ConfigMap]("configmaps cm", Typed|Namespaced, core),
	row[corev1.Secret]("secrets", Typed|Namespaced, core),
	row[corev1.PersistentVolumeClaim]("persistentvolumeclaims pvc", Typed|Namespaced|Status|ReturnsDeleted, core),
	row[corev1.PersistentVolume]("persistentvolumes pv", Typed|Status|ReturnsDeleted, core),
	row[corev1.ComponentStatus]("componentstatuses cs", ReadOnly, core),
	row[corev1.Endpoints]("endpoints ep", Namespaced|CreateOnUpdate, core), //nolint:staticcheck // It is still served.
	row[corev1.Event]("events ev", Namespaced|CreateOnUpdate, core),
	row[corev1.LimitRange]("limitranges limits", Namespaced|CreateOnUpdate, core),
	row[corev1.PodTemplate]("podtemplates", Namespaced|Generations|ReturnsDeleted, core),
	row[corev1.ReplicationController]("replicationcontrollers rc", workload|Scale|InAll, core),
	row[corev1.ResourceQuota]("resourcequotas quota", Namespaced|Status|ReturnsDeleted, core),

	row[appsv1.Deployment]("deployments deploy", Typed|workload|Scale|InAll, apps, appsBeta2, appsBeta1, extensions),
	row[appsv1.ReplicaSet]("replicasets rs", Typed|workload|Scale|InAll, apps, appsBeta2, extensions),
	row[appsv1.StatefulSet]("statefulsets sts", Typed|workload|Scale|InAll, apps, appsBeta2, appsBeta1),
	row[appsv1.DaemonSet]("daemonsets ds", Typed|workload|InAll, apps, appsBeta2, extensions),
	row[appsv1.ControllerRevision]("controllerrevisions", Typed|Namespaced, apps, appsBeta2, appsBeta1),
	row[batchv1.Job]("jobs", Typed|workload|InAll, always("batch/v1")),
	row[batchv1.CronJob]("cronjobs cj", Typed|workload|InAll, since("batch/v1", 21), until("v1beta1", 25), gated("v2alpha1")),
	row[autoscalingv2.HorizontalPodAutoscaler]("horizontalpodautoscalers hpa", Namespaced|Status|InAll,
		since("autoscaling/v2", 23), always("v1"), until("v2beta2", 26), until("v2beta1", 25)),

	row[policyv1.PodDisruptionBudget]("poddisruptionbudgets pdb", Typed|workload|NeedsVersion, since("policy/v1", 21), until("v1beta1", 25)),
	untyped("PodSecurityPolicy", "podsecuritypolicies psp", ReturnsDeleted, until("policy/v1beta1", 25)),
	row[discoveryv1.EndpointSlice]("endpointslices", Typed|Namespaced|Generations, since("discovery.k8s.io/v1", 21), between("v1beta1", 17, 25)),
	row[schedulingv1.PriorityClass]("priorityclasses pc", Typed|Generations, always("scheduling.k8s.io/v1"), beta, gated("v1alpha1")),

	row[rbacv1.Role]("roles", Typed|Namespaced|CreateOnUpdate, rbac...),
	row[rbacv1.RoleBinding]("rolebindings", Typed|Namespaced|CreateOnUpdate, rbac...),
	row[rbacv1.ClusterRole]("clusterroles", Typed|CreateOnUpdate, rbac...),
	row[rbacv1.ClusterRoleBinding]("clusterrolebindings", Typed|CreateOnUpdate, rbac...),

	row[admissionv1.ValidatingWebhookConfiguration]("validatingwebhookconfigurations", Typed|Generations|NeedsVersion, webhooks...),
	row[admissionv1.MutatingWebhookConfiguration]("mutatingwebhookconfigurations", Typed|Generations|NeedsVersion, webhooks...),
	row[admissionv1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", Status|Generations|NeedsVersion, policies...),
	row[admissionv1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", Generations|NeedsVersion, policies...),
	row[admissionv1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", Generations|NeedsVersion, mutations...),
	row[admissionv1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", Generations|NeedsVersion, mutations...),

	untyped("CustomResourceDefinition", "customresourcedefinitions crd crds", Status|Generations|NeedsVersion, always("apiextensions.k8s.io/v1"), beta),
	untyped("APIService", "apiservices", Status|NeedsVersion, always("apiregistration.k8s.io/v1"), beta),
	row[certificatesv1.CertificateSigningRequest]("certificatesigningrequests csr", Status, since("certificates.k8s.io/v1", 19), beta),
	row[coordinationv1.Lease]("leases", Namespaced|NeedsVersion|CreateOnUpdate, always("coordination.k8s.io/v1"), beta),
	row[eventsv1.Event]("events ev", Namespaced|CreateOnUpdate, since("events.k8s.io/v1", 19), until("v1beta1", 25)),
	row[flowcontrolv1.FlowSchema]("flowschemas", Status|Generations, flowControl...),
	row[flowcontrolv1.PriorityLevelConfiguration]("prioritylevelconfigurations", Status|Generations, flowControl...),

	row[networkingv1.IPAddress]("ipaddresses ip", 0, addresses...),
	row[networkingv1.Ingress]("ingresses ing", workload, since("networking.k8s.io/v1", 19), beta, until("extensions/v1beta1", 22)),
	row[networkingv1.IngressClass]("ingressclasses", Generations, since("networking.k8s.io/v1", 19), between("v1beta1", 18, 22)),
	row[networkingv1.NetworkPolicy]("networkpolicies netpol", Namespaced|Generations, always("networking.k8s.io/v1"), extensions),
	row[networkingv1.ServiceCIDR]("servicecidrs", Status, addresses...),
	row[nodev1.RuntimeClass]("runtimeclasses", NeedsVersion|CreateOnUpdate, since("node.k8s.io/v1", 20), until("v1beta1", 25)),

	row[resourcev1.DeviceClass]("deviceclasses", Generations|ReturnsDeleted, devices...),
	row[resourcev1.ResourceClaim]("resourceclaims", Namespaced|Status|ReturnsDeleted, devices...),
	row[resourcev1.ResourceClaimTemplate]("resourceclaimtemplates", Namespaced|ReturnsDeleted, devices...),
	row[resourcev1.ResourceSlice]("resourceslices", Generations|ReturnsDeleted, devices...),

	row[storagev1.StorageClass]("storageclasses sc", Typed|ReturnsDeleted, always("storage.k8s.io/v1"), beta),
	row[storagev1.CSIDriver]("csidrivers", NeedsVersion|ReturnsDeleted, since("storage.k8s.io/v1", 18), beta),
	row[storagev1.CSINode]("csinodes", NeedsVersion|ReturnsDeleted, since("storage.k8s.io/v1", 17), beta),
	row[storagev1.CSIStorageCapacity]("csistoragecapacities", Namespaced|NeedsVersion, since("storage.k8s.io/v1", 24), between("v1beta1", 21, 27)),
	row[storagev1.VolumeAttachment]("volumeattachments", Status|NeedsVersion|ReturnsDeleted, always("storage.k8s.io/v1"), beta),
	row[storagev1.VolumeAttributesClass]("volumeattributesclasses vac", ReturnsDeleted,
		since("storage.k8s.io/v1", 34), gated("v1beta1"), gated("v1alpha1")),
}
