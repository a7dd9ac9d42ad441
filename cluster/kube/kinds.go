package kube

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that are stored as their client-go types.
var (
	Namespaces      = typed[*corev1.Namespace]("", "Namespace")
	Nodes           = typed[*corev1.Node]("", "Node")
	Pods            = typed[*corev1.Pod]("", "Pod")
	Services        = typed[*corev1.Service]("", "Service")
	ServiceAccounts = typed[*corev1.ServiceAccount]("", "ServiceAccount")
	ConfigMaps      = typed[*corev1.ConfigMap]("", "ConfigMap")
	Secrets         = typed[*corev1.Secret]("", "Secret")
	Claims          = typed[*corev1.PersistentVolumeClaim]("", "PersistentVolumeClaim")
	Volumes         = typed[*corev1.PersistentVolume]("", "PersistentVolume")

	Deployments         = typed[*appsv1.Deployment](appsv1.GroupName, "Deployment")
	ReplicaSets         = typed[*appsv1.ReplicaSet](appsv1.GroupName, "ReplicaSet")
	StatefulSets        = typed[*appsv1.StatefulSet](appsv1.GroupName, "StatefulSet")
	DaemonSets          = typed[*appsv1.DaemonSet](appsv1.GroupName, "DaemonSet")
	ControllerRevisions = typed[*appsv1.ControllerRevision](appsv1.GroupName, "ControllerRevision")
	Jobs                = typed[*batchv1.Job](batchv1.GroupName, "Job")
	CronJobs            = typed[*batchv1.CronJob](batchv1.GroupName, "CronJob")

	Budgets         = typed[*policyv1.PodDisruptionBudget](policyv1.GroupName, "PodDisruptionBudget")
	EndpointSlices  = typed[*discoveryv1.EndpointSlice](discoveryv1.GroupName, "EndpointSlice")
	PriorityClasses = typed[*schedulingv1.PriorityClass](schedulingv1.GroupName, "PriorityClass")
	StorageClasses  = typed[*storagev1.StorageClass](storagev1.GroupName, "StorageClass")

	Roles               = typed[*rbacv1.Role](rbacv1.GroupName, "Role")
	RoleBindings        = typed[*rbacv1.RoleBinding](rbacv1.GroupName, "RoleBinding")
	ClusterRoles        = typed[*rbacv1.ClusterRole](rbacv1.GroupName, "ClusterRole")
	ClusterRoleBindings = typed[*rbacv1.ClusterRoleBinding](rbacv1.GroupName, "ClusterRoleBinding")

	ValidatingWebhooks = typed[*admissionv1.ValidatingWebhookConfiguration](admissionv1.GroupName, "ValidatingWebhookConfiguration")
	MutatingWebhooks   = typed[*admissionv1.MutatingWebhookConfiguration](admissionv1.GroupName, "MutatingWebhookConfiguration")
)

// CRDs is the kind of custom resource definitions, which are stored unstructured.
var CRDs = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

func typed[T Object](group, kind string) Typed[T] {
	return Typed[T]{schema.GroupKind{Group: group, Kind: kind}}
}
