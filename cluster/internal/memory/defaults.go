package memory

import (
	"math"
	"slices"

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

// filler fills in defaults, or only finds out whether any is missing. It writes
// to the fields of a shallow copy, and reaches what that shares with the original
// through [inside] and [items].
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

// lacks reports whether fill would write anything.
func (f *filler) lacks(fill func()) bool {
	before := *f
	*f = filler{}
	fill()
	missing := f.missing
	*f = before
	return missing
}

// inside fills in what a pointer leads to, in a copy if that lacks a default.
func inside[T any](f *filler, part **T, fill func(*T)) {
	if *part != nil && f.needs(f.lacks(func() { fill(*part) })) {
		*part = new(**part)
		fill(*part)
	}
}

// items is [inside] for the items of a list.
func items[T any](f *filler, list *[]T, fill func(*T)) {
	fillAll := func() {
		for i := range *list {
			fill(&(*list)[i])
		}
	}
	if len(*list) > 0 && f.needs(f.lacks(fillAll)) {
		*list = slices.Clone(*list)
		fillAll()
	}
}

// withDefaults returns a copy that shares every part which lacked no default.
func withDefaults(object kube.Object) kube.Object {
	object = objects.Shallow(object)
	(&filler{writes: true}).object(object)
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
		inside(f, &o.Spec.HostPath, f.hostPath)
	case *discoveryv1.EndpointSlice:
		forgetEmpty(f, &o.Endpoints)
		forgetEmpty(f, &o.Ports)
		items(f, &o.Ports, func(port *discoveryv1.EndpointPort) {
			point(f, &port.Name, "")
			point(f, &port.Protocol, corev1.ProtocolTCP)
		})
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
		f.binding(&o.RoleRef, &o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		f.binding(&o.RoleRef, &o.Subjects)
	case *admissionv1.ValidatingWebhookConfiguration:
		items(f, &o.Webhooks, func(h *admissionv1.ValidatingWebhook) {
			f.webhook(&h.ClientConfig, &h.Rules, &h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
		})
	case *admissionv1.MutatingWebhookConfiguration:
		items(f, &o.Webhooks, func(h *admissionv1.MutatingWebhook) {
			f.webhook(&h.ClientConfig, &h.Rules, &h.FailurePolicy, &h.MatchPolicy, &h.TimeoutSeconds, &h.NamespaceSelector, &h.ObjectSelector)
			point(f, &h.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
		})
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
			point(f, &strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
			inside(f, &strategy.RollingUpdate, func(rolling *appsv1.RollingUpdateDeployment) {
				point(f, &rolling.MaxUnavailable, intstr.FromString("25%"))
				point(f, &rolling.MaxSurge, intstr.FromString("25%"))
			})
		}
	case *appsv1.ReplicaSet:
		point(f, &o.Spec.Replicas, 1)
	case *appsv1.DaemonSet:
		point(f, &o.Spec.RevisionHistoryLimit, 10)
		strategy := &o.Spec.UpdateStrategy
		if set(f, &strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			point(f, &strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
			inside(f, &strategy.RollingUpdate, func(rolling *appsv1.RollingUpdateDaemonSet) {
				point(f, &rolling.MaxUnavailable, intstr.FromInt32(1))
				point(f, &rolling.MaxSurge, intstr.FromInt32(0))
			})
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
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType {
		inside(f, &strategy.RollingUpdate, func(rolling *appsv1.RollingUpdateStatefulSetStrategy) { point(f, &rolling.Partition, 0) })
	}
	point(f, &spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	inside(f, &spec.PersistentVolumeClaimRetentionPolicy, func(policy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy) {
		set(f, &policy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
		set(f, &policy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	})
	items(f, &spec.VolumeClaimTemplates, func(claim *corev1.PersistentVolumeClaim) {
		set(f, &claim.APIVersion, "v1")
		set(f, &claim.Kind, kube.Claims.Kind)
		f.claim(claim)
	})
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
	}
	inside(f, &spec.PodFailurePolicy, func(policy *batchv1.PodFailurePolicy) {
		items(f, &policy.Rules, func(rule *batchv1.PodFailurePolicyRule) {
			items(f, &rule.OnPodConditions, func(on *batchv1.PodFailurePolicyOnPodConditionsPattern) { set(f, &on.Status, corev1.ConditionTrue) })
		})
	})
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
	items(f, &spec.Ports, func(port *corev1.ServicePort) {
		set(f, &port.Protocol, corev1.ProtocolTCP)
		if f.needs(port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("")) {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	})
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

func (f *filler) binding(role *rbacv1.RoleRef, subjects *[]rbacv1.Subject) {
	set(f, &role.APIGroup, rbacv1.GroupName)
	items(f, subjects, func(subject *rbacv1.Subject) {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			set(f, &subject.APIGroup, rbacv1.GroupName)
		}
	})
}

func (f *filler) webhook(client *admissionv1.WebhookClientConfig, rules *[]admissionv1.RuleWithOperations,
	failure **admissionv1.FailurePolicyType, match **admissionv1.MatchPolicyType, timeout **int32, selectors ...**metav1.LabelSelector,
) {
	point(f, failure, admissionv1.Fail)
	point(f, match, admissionv1.Equivalent)
	point(f, timeout, 10)
	for _, selector := range selectors {
		point(f, selector, metav1.LabelSelector{})
	}
	items(f, rules, func(rule *admissionv1.RuleWithOperations) { point(f, &rule.Scope, admissionv1.AllScopes) })
	inside(f, &client.Service, func(service *admissionv1.ServiceReference) { point(f, &service.Port, 443) })
}
