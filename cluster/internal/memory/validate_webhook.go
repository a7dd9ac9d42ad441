package memory

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/admission"
)

// asValidating keeps what the two kinds of webhook have in common.
func asValidating(hooks []admissionv1.MutatingWebhook) (common []admissionv1.ValidatingWebhook) {
	for _, h := range hooks {
		common = append(common, admissionv1.ValidatingWebhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions, MatchConditions: h.MatchConditions,
		})
	}
	return common
}

func (c *checker) webhooks(hooks []admissionv1.ValidatingWebhook) {
	var names []string
	for i, hook := range hooks {
		at, timeout, versions := field.NewPath("webhooks").Index(i), *hook.TimeoutSeconds, hook.AdmissionReviewVersions
		c.add(validation.IsFullyQualifiedName(at.Child("name"), hook.Name)...)
		c.unique(at.Child("name"), &names, hook.Name)
		c.webhookClient(at.Child("clientConfig"), hook.ClientConfig)
		oneOf(c, at.Child("sideEffects"), ptr.Deref(hook.SideEffects, ""), admissionv1.SideEffectClassNone, admissionv1.SideEffectClassNoneOnDryRun)
		optionalOneOf(c, at, "failurePolicy", hook.FailurePolicy, admissionv1.Fail, admissionv1.Ignore)
		optionalOneOf(c, at, "matchPolicy", hook.MatchPolicy, admissionv1.Equivalent, admissionv1.Exact)
		c.selector(at.Child("namespaceSelector"), hook.NamespaceSelector)
		c.selector(at.Child("objectSelector"), hook.ObjectSelector)
		c.check(timeout >= 1 && timeout <= 30, at.Child("timeoutSeconds"), timeout, "the timeout value must be between 1 and 30 seconds")
		c.check(slices.Contains(versions, "v1") || slices.Contains(versions, "v1beta1"), at.Child("admissionReviewVersions"), versions,
			"must include at least one of v1, v1beta1")
		c.matchConditions(at.Child("matchConditions"), hook.MatchConditions)
		for j, condition := range hook.MatchConditions {
			if err := admission.CheckCondition(condition.Expression); err != nil {
				c.add(field.Invalid(at.Child("matchConditions").Index(j).Child("expression"), condition.Expression, err.Error()))
			}
		}
		for i, rule := range hook.Rules {
			c.webhookRule(at.Child("rules").Index(i), rule)
		}
	}
}

func (c *checker) webhookClient(at *field.Path, client admissionv1.WebhookClientConfig) {
	switch service := client.Service; {
	case (client.URL == nil) == (service == nil):
		c.add(field.Required(at, "exactly one of url or service is required"))
	case service == nil:
		c.check(strings.HasPrefix(*client.URL, "https://"), at.Child("url"), field.OmitValueType{}, "'https' is the only allowed URL scheme")
	default:
		at, path := at.Child("service"), ptr.Deref(service.Path, "")
		c.require(service.Name != "", at.Child("name"))
		c.require(service.Namespace != "", at.Child("namespace"))
		c.check(path == "" || path[0] == '/', at.Child("path"), path, "must start with a '/'")
		c.port(at.Child("port"), intstr.FromInt32(*service.Port))
	}
}

func (c *checker) webhookRule(at *field.Path, rule admissionv1.RuleWithOperations) {
	c.require(len(rule.Operations) > 0, at.Child("operations"))
	c.require(len(rule.APIGroups) > 0, at.Child("apiGroups"))
	c.require(len(rule.APIVersions) > 0 && !slices.Contains(rule.APIVersions, ""), at.Child("apiVersions"))
	c.require(len(rule.Resources) > 0 && !slices.Contains(rule.Resources, ""), at.Child("resources"))
	for i, operation := range rule.Operations {
		oneOf(c, at.Child("operations").Index(i), operation, admissionv1.OperationAll, admissionv1.Connect, admissionv1.Create, admissionv1.Delete, admissionv1.Update)
	}
}
