package apiserver

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/kube"
)

// webhook is a fail-closed admission webhook. What it would answer is unknown,
// so it admits everything while it can be reached.
type webhook struct {
	name string
	// service is nil for a webhook behind a URL, which can always be reached.
	service             *admissionv1.ServiceReference
	rules               []admissionv1.RuleWithOperations
	namespaces, objects *metav1.LabelSelector
	conditions          []admissionv1.MatchCondition
	matchPolicy         *admissionv1.MatchPolicyType
	timeout             *int32
}

// webhooks are those of admission, and of the conversion of custom resources.
type webhooks struct {
	admission []webhook
	// conversion has the Service of each CRD that converts through one.
	conversion map[string]*admissionv1.ServiceReference
}

// EnforceWebhooks makes requests pass the webhooks that are configured from now on.
func (s *Server) EnforceWebhooks() {
	s.view.Watch(kube.MutatingWebhooks.GroupKind, s.loadWebhooks)
	s.view.Watch(kube.ValidatingWebhooks.GroupKind, s.loadWebhooks)
	s.view.Watch(kube.CRDs, s.followConversion)
}

func (s *Server) loadWebhooks(kube.Change) {
	s.webhooks.admission = nil
	add := func(policy *admissionv1.FailurePolicyType, hook webhook) {
		if (hook.service != nil || len(hook.conditions) > 0) && ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail {
			s.webhooks.admission = append(s.webhooks.admission, hook)
		}
	}
	for _, configuration := range kube.MutatingWebhooks.List(s.view, "") {
		for _, h := range configuration.Webhooks {
			add(h.FailurePolicy, webhook{h.Name, h.ClientConfig.Service, h.Rules, h.NamespaceSelector, h.ObjectSelector, h.MatchConditions, h.MatchPolicy, h.TimeoutSeconds})
		}
	}
	for _, configuration := range kube.ValidatingWebhooks.List(s.view, "") {
		for _, h := range configuration.Webhooks {
			add(h.FailurePolicy, webhook{h.Name, h.ClientConfig.Service, h.Rules, h.NamespaceSelector, h.ObjectSelector, h.MatchConditions, h.MatchPolicy, h.TimeoutSeconds})
		}
	}
}

// callWebhooks refuses a request if a webhook that it must pass is down.
func (s *Server) callWebhooks(r *backend.Request) error {
	if r.Verb == kube.Restore || r.Before == nil && r.Verb != kube.Create {
		return nil
	}
	if pod, ok := r.Object.(*corev1.Pod); ok && r.Verb == kube.Create {
		r.Object = admission.Constrain(s.view, &s.kinds, pod)
	}
	if err := s.convertWrite(r); err != nil {
		return err
	}
	// The server exempts admission's own kinds, so that a broken webhook can be removed.
	if len(s.webhooks.admission) == 0 || r.Kind.Group == admissionv1.GroupName {
		return nil
	}
	review := admission.Review{State: &backend.State{View: s.view, Kinds: &s.kinds}, Request: r}
	for i := range s.webhooks.admission {
		if err := s.call(&s.webhooks.admission[i], &review); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) call(hook *webhook, review *admission.Review) error {
	var version string
	if !slices.ContainsFunc(hook.rules, func(rule admissionv1.RuleWithOperations) (matches bool) {
		version, matches = review.MatchRule(rule, hook.matchPolicy)
		return matches
	}) {
		return nil
	}
	problem := s.unreachable(hook.service)
	if problem == "" && len(hook.conditions) == 0 {
		return nil
	}
	if review.Next == nil {
		var err error
		if review.Next, err = memory.Submitted(*review); err != nil {
			return err
		}
	}
	if !review.SelectsNamespace(hook.namespaces) || !review.SelectsObject(hook.objects) {
		return nil
	}
	if meets, err := review.MeetsConditions(hook.conditions, version); !meets || problem == "" {
		return err
	}
	return apierrors.NewInternalError(fmt.Errorf(`failed calling webhook %q: failed to call webhook: %s: %s`,
		hook.name, post(hook.service, ptr.Deref(hook.timeout, 10)), problem))
}

// post is how an error names the request to a webhook.
func post(service *admissionv1.ServiceReference, timeout int32) string {
	return fmt.Sprintf(`Post "https://%s.%s.svc:%d%s?timeout=%ds"`,
		service.Name, service.Namespace, ptr.Deref(service.Port, 443), ptr.Deref(service.Path, "/"), timeout)
}

// unreachable says why a webhook's Service cannot answer, or returns "".
func (s *Server) unreachable(reference *admissionv1.ServiceReference) string {
	if reference == nil {
		return ""
	}
	service := kube.Services.Get(s.view, reference.Namespace, reference.Name)
	if service == nil {
		return fmt.Sprintf("service %q not found", reference.Name)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName || len(service.Spec.Selector) == 0 {
		return "" // it leads outside the simulation
	}
	if slices.ContainsFunc(kube.Pods.Select(s.view, service.Namespace, kube.SelectorOf(service)), kube.PodServing) {
		return ""
	}
	return fmt.Sprintf("no endpoints available for service %q", reference.Name)
}
