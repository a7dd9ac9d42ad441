package memory

import (
	"math"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// filler fills in defaults, or only finds out whether any is missing. Most
// objects that controllers send lack none, and so need no deep copy.
type filler struct{ writes, missing bool }

// needs reports whether to write a default, given that it is missing or not.
func (f *filler) needs(missing bool) bool {
	f.missing = f.missing || missing
	return missing && f.writes
}

func set[T comparable](f *filler, field *T, value T) {
	var zero T
	if f.needs(*field == zero && value != zero) {
		*field = value
	}
}

func point[T any](f *filler, field **T, value T) {
	if f.needs(*field == nil) {
		*field = new(value)
	}
}

// forgetEmpty makes an empty list null, as storage does, for the lists that JSON shows either way.
func forgetEmpty[T any](f *filler, list *[]T) {
	if f.needs(*list != nil && len(*list) == 0) {
		*list = nil
	}
}

// withDefaults returns a copy that is deep only if a default had to be written.
func withDefaults(object kube.Object) kube.Object {
	object = objects.Shallow(object)
	if pod, ok := object.(*corev1.Pod); ok && pod.Spec.EnableServiceLinks == nil {
		pod.Spec.EnableServiceLinks = new(true) // templates lack this one
	}
	var f filler
	if f.object(object); f.missing {
		object, f.writes = objects.Deep(object), true
		f.object(object)
	}
	return object
}

func (f *filler) object(object kube.Object) {
	if template := kube.TemplateOf(object); template != nil {
		f.podSpec(&template.Spec)
		f.workload(object)
		return
	}
	switch o := object.(type) {
	case *corev1.Pod:
		f.pod(&o.Spec)
	case *corev1.Service:
		f.service(&o.Spec)
	case *corev1.Namespace:
		if f.needs(o.Labels[corev1.LabelMetadataName] != o.Name) {
			o.Labels = with(o.Labels, corev1.LabelMetadataName, o.Name)
		}
	case *corev1.Node:
		if f.needs(o.Status.Allocatable == nil && o.Status.Capacity != nil) {
			o.Status.Allocatable = o.Status.Capacity
		}
	case *corev1.Secret:
		f.secret(o)
	case *corev1.PersistentVolumeClaim:
		f.claim(o)
	case *corev1.PersistentVolume:
		set(f, &o.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		set(f, &o.Status.Phase, corev1.VolumePending)
		point(f, &o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		if o.Spec.HostPath != nil {
			point(f, &o.Spec.HostPath.Type, corev1.HostPathUnset)
		}
	case *discoveryv1.EndpointSlice:
		forgetEmpty(f, &o.Endpoints)
		forgetEmpty(f, &o.Ports)
		for i := range o.Ports {
			point(f, &o.Ports[i].Name, "")
			point(f, &o.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	case *schedulingv1.PriorityClass:
		point(f, &o.PreemptionPolicy, corev1.PreemptLowerPriority)
	case *storagev1.StorageClass:
		point(f, &o.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		point(f, &o.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	case *rbacv1.Role:
		forgetEmpty(f, &o.Rules)
	case *rbacv1.ClusterRole:
		forgetEmpty(f, &o.Rules)
	case *rbacv1.RoleBinding:
		f.binding(&o.RoleRef, o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		f.binding(&o.RoleRef, o.Subjects)
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range o.Webhooks {
			h := &o.Webhooks[i]
			f.webhook(h.ClientConfig.Service, h.Rules, &h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i := range o.Webhooks {
			h := &o.Webhooks[i]
			f.webhook(h.ClientConfig.Service, h.Rules, &h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
			point(f, &h.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
		}
	}
}

func (f *filler) workload(object kube.Object) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		point(f, &o.Spec.Replicas, 1)
		point(f, &o.Spec.RevisionHistoryLimit, 10)
		point(f, &o.Spec.ProgressDeadlineSeconds, 600)
		strategy := &o.Spec.Strategy
		if set(f, &strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			if point(f, &strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}); strategy.RollingUpdate != nil {
				point(f, &strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
				point(f, &strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
			}
		}
	case *appsv1.ReplicaSet:
		point(f, &o.Spec.Replicas, 1)
	case *appsv1.DaemonSet:
		point(f, &o.Spec.RevisionHistoryLimit, 10)
		strategy := &o.Spec.UpdateStrategy
		if set(f, &strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			if point(f, &strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{}); strategy.RollingUpdate != nil {
				point(f, &strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
				point(f, &strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
			}
		}
	case *appsv1.StatefulSet:
		f.statefulSet(&o.Spec)
	case *batchv1.Job:
		if f.needs(len(o.Labels) == 0 && len(o.Spec.Template.Labels) > 0) {
			o.Labels = o.Spec.Template.Labels
		}
		f.job(&o.Spec)
	case *batchv1.CronJob:
		set(f, &o.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
		point(f, &o.Spec.Suspend, false)
		point(f, &o.Spec.SuccessfulJobsHistoryLimit, 3)
		point(f, &o.Spec.FailedJobsHistoryLimit, 1)
	}
}

func (f *filler) statefulSet(spec *appsv1.StatefulSetSpec) {
	point(f, &spec.Replicas, 1)
	point(f, &spec.RevisionHistoryLimit, 10)
	set(f, &spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &spec.UpdateStrategy
	if f.needs(strategy.Type == "") {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		point(f, &strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		point(f, &strategy.RollingUpdate.Partition, 0)
	}
	point(f, &spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	if policy := spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		set(f, &policy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
		set(f, &policy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	}
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		set(f, &claim.APIVersion, "v1")
		set(f, &claim.Kind, kube.Claims.Kind)
		f.claim(claim)
	}
}

func (f *filler) claim(claim *corev1.PersistentVolumeClaim) {
	point(f, &claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	set(f, &claim.Status.Phase, corev1.ClaimPending)
}

func (f *filler) job(spec *batchv1.JobSpec) {
	if spec.Parallelism == nil {
		point(f, &spec.Completions, 1)
	}
	point(f, &spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		point(f, &spec.BackoffLimit, math.MaxInt32)
	}
	point(f, &spec.BackoffLimit, 6)
	point(f, &spec.CompletionMode, batchv1.NonIndexedCompletion)
	point(f, &spec.Suspend, false)
	point(f, &spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		point(f, &spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				set(f, &rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	point(f, &spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}

func (f *filler) service(spec *corev1.ServiceSpec) {
	set(f, &spec.Type, corev1.ServiceTypeClusterIP)
	set(f, &spec.SessionAffinity, corev1.ServiceAffinityNone)
	if f.needs(spec.SessionAffinity == corev1.ServiceAffinityNone && spec.SessionAffinityConfig != nil) {
		spec.SessionAffinityConfig = nil
	}
	if config := spec.SessionAffinityConfig; f.needs(spec.SessionAffinity == corev1.ServiceAffinityClientIP &&
		(config == nil || config.ClientIP == nil || config.ClientIP.TimeoutSeconds == nil)) {
		spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{
			ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: new(corev1.DefaultClientIPServiceAffinitySeconds)},
		}
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		set(f, &port.Protocol, corev1.ProtocolTCP)
		if f.needs(port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("")) {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if reachableFromOutside(spec) {
		set(f, &spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type != corev1.ServiceTypeExternalName {
		point(f, &spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	} else if policy := spec.InternalTrafficPolicy; f.needs(policy != nil &&
		(*policy == corev1.ServiceInternalTrafficPolicyCluster || *policy == corev1.ServiceInternalTrafficPolicyLocal)) {
		// The server validates the policy before it drops it.
		spec.InternalTrafficPolicy = nil
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		point(f, &spec.AllocateLoadBalancerNodePorts, true)
	}
}

func (f *filler) secret(secret *corev1.Secret) {
	set(f, &secret.Type, corev1.SecretTypeOpaque)
	if f.needs(secret.StringData != nil) {
		for key, text := range secret.StringData { // any order
			secret.Data = with(secret.Data, key, []byte(text))
		}
		secret.StringData = nil
	}
}

func (f *filler) binding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	set(f, &role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if kind := subjects[i].Kind; kind == rbacv1.UserKind || kind == rbacv1.GroupKind {
			set(f, &subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func (f *filler) webhook(service *admissionv1.ServiceReference, rules []admissionv1.RuleWithOperations,
	failure **admissionv1.FailurePolicyType, match **admissionv1.MatchPolicyType, timeout **int32, selectors ...**metav1.LabelSelector,
) {
	point(f, failure, admissionv1.Fail)
	point(f, match, admissionv1.Equivalent)
	point(f, timeout, 10)
	for _, selector := range selectors {
		point(f, selector, metav1.LabelSelector{})
	}
	for i := range rules {
		point(f, &rules[i].Scope, admissionv1.AllScopes)
	}
	if service != nil {
		point(f, &service.Port, 443)
	}
}
