package memory

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

// orSelf returns the old object, or the new one if there is none, which then
// passes every check for change.
func orSelf[T kube.Object](old kube.Object, next T) T {
	if old == nil {
		return next
	}
	return old.(T)
}

// object checks every typed kind that has no pod template.
func (c *checker) object(next, old kube.Object) {
	switch o := next.(type) {
	case *corev1.Pod:
		before, _ := old.(*corev1.Pod)
		c.pod(o, before)
	case *corev1.Service:
		c.service(&o.Spec, &orSelf(old, o).Spec)
	case *corev1.Node:
		c.node(&o.Spec, &orSelf(old, o).Spec)
	case *corev1.ConfigMap:
		was := orSelf(old, o)
		c.keys(slices.Concat(slices.Sorted(maps.Keys(o.Data)), slices.Sorted(maps.Keys(o.BinaryData))))
		c.dataSize(dataSize(o.Data) + dataSize(o.BinaryData))
		c.frozen(was.Immutable, o.Immutable, maps.Equal(o.Data, was.Data) && fieldpath.Same(&o.BinaryData, &was.BinaryData))
	case *corev1.Secret:
		c.secret(o, orSelf(old, o))
	case *corev1.PersistentVolumeClaim:
		c.claimSpec(specPath, &o.Spec)
		c.claimUpdate(o, orSelf(old, o))
	case *corev1.PersistentVolume:
		c.persistentVolume(&o.Spec, &orSelf(old, o).Spec)
	case *appsv1.ControllerRevision:
		c.require(len(o.Data.Raw) > 0 || o.Data.Object != nil, field.NewPath("data"))
		notNegative(c, field.NewPath("revision"), &o.Revision)
		c.check(fieldpath.Same(&o.Data, &orSelf(old, o).Data), field.NewPath("data"), field.OmitValueType{}, immutable)
	case *policyv1.PodDisruptionBudget:
		c.check(o.Spec.MinAvailable == nil || o.Spec.MaxUnavailable == nil, specPath, field.OmitValueType{}, "minAvailable and maxUnavailable cannot be both set")
		c.amount(specPath.Child("minAvailable"), o.Spec.MinAvailable, true)
		c.amount(specPath.Child("maxUnavailable"), o.Spec.MaxUnavailable, true)
		c.selector(selectorPath, o.Spec.Selector)
		oneOf(c, specPath.Child("unhealthyPodEvictionPolicy"), ptr.Deref(o.Spec.UnhealthyPodEvictionPolicy, policyv1.AlwaysAllow), policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
	case *schedulingv1.PriorityClass:
		was := orSelf(old, o)
		c.forbid(old == nil && strings.HasPrefix(o.Name, "system-"), metadataPath.Child("name"), "priority class names with 'system-' prefix are reserved for system use only")
		c.forbid(old == nil && o.Value > 1_000_000_000, field.NewPath("value"), "maximum allowed value of a user defined priority is 1000000000")
		optionalOneOf(c, nil, "preemptionPolicy", o.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
		unchanged(c, field.NewPath("value"), &o.Value, &was.Value)
		unchanged(c, field.NewPath("preemptionPolicy"), &o.PreemptionPolicy, &was.PreemptionPolicy)
	case *storagev1.StorageClass:
		was := orSelf(old, o)
		c.key(field.NewPath("provisioner"), strings.ToLower(o.Provisioner))
		optionalOneOf(c, nil, "reclaimPolicy", o.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
		optionalOneOf(c, nil, "volumeBindingMode", o.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
		unchanged(c, field.NewPath("provisioner"), &o.Provisioner, &was.Provisioner)
		unchanged(c, field.NewPath("parameters"), &o.Parameters, &was.Parameters)
		unchanged(c, field.NewPath("reclaimPolicy"), &o.ReclaimPolicy, &was.ReclaimPolicy)
		unchanged(c, field.NewPath("volumeBindingMode"), &o.VolumeBindingMode, &was.VolumeBindingMode)
	case *rbacv1.Role:
		c.rules(o.Rules, true)
	case *rbacv1.ClusterRole:
		c.rules(o.Rules, false)
		c.require(o.AggregationRule == nil || len(o.AggregationRule.ClusterRoleSelectors) > 0, field.NewPath("aggregationRule", "clusterRoleSelectors"))
	case *rbacv1.RoleBinding:
		c.binding(o.RoleRef, orSelf(old, o).RoleRef, o.Subjects, true)
	case *rbacv1.ClusterRoleBinding:
		c.binding(o.RoleRef, orSelf(old, o).RoleRef, o.Subjects, false)
	case *discoveryv1.EndpointSlice:
		c.endpointSlice(o, orSelf(old, o))
	case *admissionv1.ValidatingWebhookConfiguration:
		c.webhooks(o.Webhooks)
	case *admissionv1.MutatingWebhookConfiguration:
		c.webhooks(asValidating(o.Webhooks))
	}
}

func (c *checker) node(spec, old *corev1.NodeSpec) {
	var seen []string
	for i, taint := range spec.Taints {
		at := specPath.Child("taints").Index(i)
		c.labels(at, map[string]string{taint.Key: taint.Value})
		oneOf(c, at.Child("effect"), taint.Effect, taintEffects...)
		c.unique(at, &seen, taint.Key+":"+string(taint.Effect))
	}
	c.forbid(old.ProviderID != "" && spec.ProviderID != old.ProviderID, specPath.Child("providerID"), `node updates may not change providerID except from "" to valid`)
}

func (c *checker) keys(keys []string) {
	slices.Sort(keys)
	for i, key := range keys {
		if i > 0 && key == keys[i-1] {
			c.add(field.Duplicate(field.NewPath("data").Key(key), key))
		}
		if !plainDotted(key) {
			c.explain(field.NewPath("data").Key(key), key, validation.IsConfigMapKey(key))
		}
	}
}

func (c *checker) frozen(was, is *bool, sameData bool) {
	if ptr.Deref(was, false) {
		c.forbid(!ptr.Deref(is, false), field.NewPath("immutable"), "field is immutable when `immutable` is set")
		c.forbid(!sameData, field.NewPath("data"), "field is immutable when `immutable` is set")
	}
}

func (c *checker) secret(secret, old *corev1.Secret) {
	c.keys(slices.Sorted(maps.Keys(secret.Data)))
	c.dataSize(dataSize(secret.Data))
	unchanged(c, field.NewPath("type"), &secret.Type, &old.Type)
	c.frozen(old.Immutable, secret.Immutable, fieldpath.Same(&secret.Data, &old.Data))
	var required []string
	switch secret.Type {
	case corev1.SecretTypeTLS:
		required = []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}
	case corev1.SecretTypeDockerConfigJson:
		required = []string{corev1.DockerConfigJsonKey}
	case corev1.SecretTypeDockercfg:
		required = []string{corev1.DockerConfigKey}
	case corev1.SecretTypeSSHAuth:
		required = []string{corev1.SSHAuthPrivateKey}
	case corev1.SecretTypeBasicAuth:
		if _, named := secret.Data[corev1.BasicAuthUsernameKey]; !named {
			required = []string{corev1.BasicAuthPasswordKey}
		}
	case corev1.SecretTypeServiceAccountToken:
		c.require(secret.Annotations[corev1.ServiceAccountNameKey] != "", metadataPath.Child("annotations").Key(corev1.ServiceAccountNameKey))
	default:
	}
	for _, key := range required {
		_, set := secret.Data[key]
		c.require(set, field.NewPath("data").Key(key))
	}
}

func (c *checker) rules(rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := field.NewPath("rules").Index(i)
		c.require(len(rule.Verbs) > 0, at.Child("verbs"))
		if len(rule.NonResourceURLs) > 0 {
			c.check(!namespaced && len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) == 0, at.Child("nonResourceURLs"),
				rule.NonResourceURLs, "only a cluster role's rule that names no resources can apply to non-resource URLs")
			continue
		}
		c.require(len(rule.APIGroups) > 0, at.Child("apiGroups"))
		c.require(len(rule.Resources) > 0, at.Child("resources"))
	}
}

func (c *checker) binding(role, old rbacv1.RoleRef, subjects []rbacv1.Subject, namespaced bool) {
	at := field.NewPath("roleRef")
	// The server prints its internal type, which has no JSON names.
	c.check(role == old, at, struct{ APIGroup, Kind, Name string }(role), "cannot change roleRef")
	oneOf(c, at.Child("apiGroup"), role.APIGroup, rbacv1.GroupName)
	if !namespaced || role.Kind != kube.Roles.Kind {
		oneOf(c, at.Child("kind"), role.Kind, kube.ClusterRoles.Kind)
	}
	c.require(role.Name != "", at.Child("name"))
	c.explain(at.Child("name"), role.Name, pathSegmentRule(role.Name, false))
	for i, subject := range subjects {
		at, group := field.NewPath("subjects").Index(i), rbacv1.GroupName
		c.require(subject.Name != "", at.Child("name"))
		oneOf(c, at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		if subject.Kind == rbacv1.ServiceAccountKind {
			group = ""
			c.reference(at.Child("name"), subject.Name)
			c.require(namespaced || subject.Namespace != "", at.Child("namespace"))
		}
		oneOf(c, at.Child("apiGroup"), subject.APIGroup, group)
	}
}
