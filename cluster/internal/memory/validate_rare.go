package memory

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// rareKind checks the built-in kinds that are stored unstructured.
func (c *checker) rareKind(next, old kube.Object) {
	switch next := typedForm(next).(type) {
	case *networkingv1.Ingress:
		c.ingress(&next.Spec)
	case *networkingv1.IngressClass:
		c.ingressClass(&next.Spec, &orSelf(typedForm(old), next).Spec)
	case *networkingv1.NetworkPolicy:
		c.networkPolicy(&next.Spec)
	case *storagev1.CSIDriver:
		c.csiDriver(&next.Spec, &orSelf(typedForm(old), next).Spec)
	case *nodev1.RuntimeClass:
		c.label(field.NewPath("handler"), next.Handler)
		unchanged(c, field.NewPath("handler"), &next.Handler, &orSelf(typedForm(old), next).Handler)
		if next.Scheduling != nil {
			c.labels(field.NewPath("scheduling", "nodeSelector"), next.Scheduling.NodeSelector)
		}
	case *flowcontrolv1.FlowSchema:
		c.reference(specPath.Child("priorityLevelConfiguration", "name"), next.Spec.PriorityLevelConfiguration.Name)
	case *autoscalingv2.HorizontalPodAutoscaler:
		c.autoscaler(&next.Spec)
	case *corev1.ResourceQuota:
		c.quota(&next.Spec, &orSelf(typedForm(old), next).Spec)
	case *corev1.LimitRange:
		c.limitRange(next.Spec.Limits)
	case *coordinationv1.Lease:
		c.check(ptr.Deref(next.Spec.LeaseDurationSeconds, 1) > 0, specPath.Child("leaseDurationSeconds"), next.Spec.LeaseDurationSeconds, "must be greater than 0")
		notNegative(c, specPath.Child("leaseTransitions"), next.Spec.LeaseTransitions)
	case *admissionv1.ValidatingAdmissionPolicy:
		c.admissionPolicy(&next.Spec)
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		c.policyBinding(&next.Spec)
	}
}

// typedForm is nil for no object, and for a kind with no Go type.
func typedForm(object kube.Object) kube.Object {
	if object == nil {
		return nil
	}
	empty, err := scheme.Scheme.New(object.GetObjectKind().GroupVersionKind())
	typed, ok := empty.(kube.Object)
	if err != nil || !ok || convert.Into(objects.Content(object), typed) != nil {
		return nil
	}
	return typed
}

func (c *checker) csiDriver(spec, old *storagev1.CSIDriverSpec) {
	optionalOneOf(c, specPath, "fsGroupPolicy", spec.FSGroupPolicy, storagev1.FileFSGroupPolicy, storagev1.NoneFSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, mode := range spec.VolumeLifecycleModes {
		oneOf(c, specPath.Child("volumeLifecycleModes"), mode, storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral)
	}
	var audiences []string
	for i, request := range spec.TokenRequests {
		at := specPath.Child("tokenRequests").Index(i)
		c.unique(at.Child("audience"), &audiences, request.Audience)
		c.check(ptr.Deref(request.ExpirationSeconds, 600) >= 600, at.Child("expirationSeconds"), request.ExpirationSeconds, "may not specify a duration less than 10 minutes")
	}
	// The server misspells this field.
	unchanged(c, specPath.Child("attachedRequired"), &spec.AttachRequired, &old.AttachRequired)
	unchanged(c, specPath.Child("volumeLifecycleModes"), &spec.VolumeLifecycleModes, &old.VolumeLifecycleModes)
}

func (c *checker) quota(spec, old *corev1.ResourceQuotaSpec) {
	for name, quantity := range spec.Hard { // any order
		at := specPath.Child("hard").Key(string(name))
		c.key(at, string(name))
		bare := corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(name), "requests."), "limits."))
		c.check(strings.Contains(string(name), "/") || standardResource(bare) || slices.Contains(countedResources, string(name)), at, name, "must be a standard resource for quota")
		c.check(quantity.Sign() >= 0, at, quantity.String(), "must be greater than or equal to 0")
	}
	for _, scope := range spec.Scopes {
		oneOf(c, specPath.Child("scopes"), scope, corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeBestEffort,
			corev1.ResourceQuotaScopeNotBestEffort, corev1.ResourceQuotaScopePriorityClass, corev1.ResourceQuotaScopeCrossNamespacePodAffinity, corev1.ResourceQuotaScopeVolumeAttributesClass)
	}
	c.check(sets.New(spec.Scopes...).Equal(sets.New(old.Scopes...)), specPath.Child("scopes"), spec.Scopes, immutable)
}

var countedResources = []string{
	"pods", "services", "services.nodeports", "services.loadbalancers", "replicationcontrollers", "resourcequotas", "secrets", "configmaps",
	"persistentvolumeclaims", "requests.storage",
}

func (c *checker) limitRange(limits []corev1.LimitRangeItem) {
	var types []string
	for i, limit := range limits {
		at := specPath.Child("limits").Index(i)
		if c.unique(at.Child("type"), &types, string(limit.Type)); !strings.Contains(string(limit.Type), "/") {
			oneOf(c, at.Child("type"), limit.Type, corev1.LimitTypePod, corev1.LimitTypeContainer, corev1.LimitTypePersistentVolumeClaim)
		}
		c.forbid(limit.Type == corev1.LimitTypePod && len(limit.Default)+len(limit.DefaultRequest) > 0, at.Child("default"), "may not be specified when `type` is 'Pod'")
		rising := []corev1.ResourceList{limit.Min, limit.DefaultRequest, limit.Default, limit.Max}
		for low, lower := range rising {
			for _, higher := range rising[low+1:] {
				for name, least := range lower { // any order
					most, set := higher[name]
					c.check(!set || least.Cmp(most) <= 0, at.Key(string(name)), least.String(), "min, defaultRequest, default and max must not fall, in that order")
				}
			}
		}
	}
}

func (c *checker) admissionPolicy(spec *admissionv1.ValidatingAdmissionPolicySpec) {
	optionalOneOf(c, specPath, "failurePolicy", spec.FailurePolicy, admissionv1.Fail, admissionv1.Ignore)
	c.require(spec.MatchConstraints != nil && len(spec.MatchConstraints.ResourceRules) > 0, specPath.Child("matchConstraints", "resourceRules"))
	c.matchResources(specPath.Child("matchConstraints"), spec.MatchConstraints)
	c.require(len(spec.Validations)+len(spec.AuditAnnotations) > 0, specPath.Child("validations"))
	c.add(admission.CheckExpressions(spec)...)
	c.matchConditions(specPath.Child("matchConditions"), spec.MatchConditions)
}

func (c *checker) matchConditions(at *field.Path, conditions []admissionv1.MatchCondition) {
	var names []string
	for i, condition := range conditions {
		c.key(at.Index(i).Child("name"), condition.Name)
		c.unique(at.Index(i).Child("name"), &names, condition.Name)
	}
}

func (c *checker) matchResources(at *field.Path, match *admissionv1.MatchResources) {
	if match == nil {
		return
	}
	optionalOneOf(c, at, "matchPolicy", match.MatchPolicy, admissionv1.Equivalent, admissionv1.Exact)
	c.selector(at.Child("namespaceSelector"), match.NamespaceSelector)
	c.selector(at.Child("objectSelector"), match.ObjectSelector)
	for i, rule := range slices.Concat(match.ResourceRules, match.ExcludeResourceRules) {
		c.webhookRule(at.Child("resourceRules").Index(i), rule.RuleWithOperations)
	}
}

func (c *checker) policyBinding(spec *admissionv1.ValidatingAdmissionPolicyBindingSpec) {
	c.reference(specPath.Child("policyName"), spec.PolicyName)
	c.matchResources(specPath.Child("matchResources"), spec.MatchResources)
	at, actions := specPath.Child("validationActions"), spec.ValidationActions
	c.require(len(actions) > 0, at)
	for _, action := range actions {
		oneOf(c, at, action, admissionv1.Deny, admissionv1.Warn, admissionv1.Audit)
	}
	c.check(!slices.Contains(actions, admissionv1.Deny) || !slices.Contains(actions, admissionv1.Warn), at, actions, "must not contain both Deny and Warn")
}
