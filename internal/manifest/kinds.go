package manifest

import (
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// typedKinds are the kinds that the cluster stores as their client-go types.
var typedKinds = func() map[schema.GroupKind]reflect.Type {
	types := map[schema.GroupKind]reflect.Type{}
	add := func(group string, objects ...runtime.Object) {
		for _, object := range objects {
			t := reflect.TypeOf(object).Elem()
			types[schema.GroupKind{Group: group, Kind: t.Name()}] = t
		}
	}
	add(corev1.GroupName, &corev1.Namespace{}, &corev1.Node{}, &corev1.Pod{}, &corev1.Service{}, &corev1.ServiceAccount{},
		&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{})
	add(appsv1.GroupName, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &appsv1.ControllerRevision{})
	add(batchv1.GroupName, &batchv1.Job{}, &batchv1.CronJob{})
	add(policyv1.GroupName, &policyv1.PodDisruptionBudget{})
	add(discoveryv1.GroupName, &discoveryv1.EndpointSlice{})
	add(schedulingv1.GroupName, &schedulingv1.PriorityClass{})
	add(storagev1.GroupName, &storagev1.StorageClass{})
	add(rbacv1.GroupName, &rbacv1.Role{}, &rbacv1.RoleBinding{}, &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{})
	add(admissionv1.GroupName, &admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfiguration{})
	return types
}()

// New returns an empty object of a kind's client-go type, in version v1, or
// nil for a kind that is stored unstructured.
func New(kind schema.GroupKind) runtime.Object {
	t, ok := typedKinds[kind]
	if !ok {
		return nil
	}
	object := reflect.New(t).Interface().(runtime.Object)
	object.GetObjectKind().SetGroupVersionKind(kind.WithVersion("v1"))
	return object
}

// builtInKinds says of each kind that an API server stores without a CRD
// whether it is cluster-scoped.
var builtInKinds = func() map[schema.GroupKind]bool {
	scopes := map[schema.GroupKind]bool{}
	for _, row := range []struct{ group, clusterScoped, namespaced string }{
		{"", "ComponentStatus Namespace Node PersistentVolume",
			"ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount"},
		{"admissionregistration.k8s.io", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
			"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration", ""},
		{"apiextensions.k8s.io", "CustomResourceDefinition", ""},
		{"apiregistration.k8s.io", "APIService", ""},
		{"apps", "", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"},
		{"autoscaling", "", "HorizontalPodAutoscaler"},
		{"batch", "", "CronJob Job"},
		{"certificates.k8s.io", "CertificateSigningRequest", ""},
		{"coordination.k8s.io", "", "Lease"},
		{"discovery.k8s.io", "", "EndpointSlice"},
		{"events.k8s.io", "", "Event"},
		{"flowcontrol.apiserver.k8s.io", "FlowSchema PriorityLevelConfiguration", ""},
		{"networking.k8s.io", "IPAddress IngressClass ServiceCIDR", "Ingress NetworkPolicy"},
		{"node.k8s.io", "RuntimeClass", ""},
		{"policy", "", "PodDisruptionBudget"},
		{"rbac.authorization.k8s.io", "ClusterRole ClusterRoleBinding", "Role RoleBinding"},
		{"resource.k8s.io", "DeviceClass ResourceSlice", "ResourceClaim ResourceClaimTemplate"},
		{"scheduling.k8s.io", "PriorityClass", ""},
		{"storage.k8s.io", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass", "CSIStorageCapacity"},
	} {
		for kind := range strings.FieldsSeq(row.clusterScoped) {
			scopes[schema.GroupKind{Group: row.group, Kind: kind}] = true
		}
		for kind := range strings.FieldsSeq(row.namespaced) {
			scopes[schema.GroupKind{Group: row.group, Kind: kind}] = false
		}
	}
	return scopes
}()

// ClusterScoped reports whether a kind is known to have no namespace, and
// whether a plain API server serves it without a CRD. Of the other kinds it
// knows OpenShift's that bear on an update.
func ClusterScoped(kind schema.GroupKind) (clusterScoped, builtIn bool) {
	if clusterScoped, builtIn = builtInKinds[kind]; builtIn {
		return clusterScoped, true
	}
	switch kind.Group {
	case "config.openshift.io":
		return kind.Kind == "ClusterVersion" || kind.Kind == "ClusterOperator", false
	case "machineconfiguration.openshift.io":
		return true, false
	case "security.openshift.io":
		return kind.Kind == "SecurityContextConstraints", false
	}
	return false, false
}
