package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

// webhook is a fail-closed admission webhook behind a Service. What it would
// answer is unknown, so it admits everything while it can be reached.
type webhook struct {
	name                string
	service             *admissionv1.ServiceReference
	rules               []admissionv1.RuleWithOperations
	namespaces, objects *metav1.LabelSelector
	matchPolicy         *admissionv1.MatchPolicyType
	timeout             *int32
}

// EnforceWebhooks makes requests pass the webhooks that are configured from now on.
func (s *Server) EnforceWebhooks() {
	s.view.Watch(kube.MutatingWebhooks.GroupKind, s.loadWebhooks)
	s.view.Watch(kube.ValidatingWebhooks.GroupKind, s.loadWebhooks)
}

func (s *Server) loadWebhooks(kube.Change) {
	s.webhooks = nil
	add := func(policy *admissionv1.FailurePolicyType, hook webhook) {
		if hook.service != nil && ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail {
			s.webhooks = append(s.webhooks, hook)
		}
	}
	for _, configuration := range kube.MutatingWebhooks.List(s.view, "") {
		for _, h := range configuration.Webhooks {
			add(h.FailurePolicy, webhook{h.Name, h.ClientConfig.Service, h.Rules, h.NamespaceSelector, h.ObjectSelector, h.MatchPolicy, h.TimeoutSeconds})
		}
	}
	for _, configuration := range kube.ValidatingWebhooks.List(s.view, "") {
		for _, h := range configuration.Webhooks {
			add(h.FailurePolicy, webhook{h.Name, h.ClientConfig.Service, h.Rules, h.NamespaceSelector, h.ObjectSelector, h.MatchPolicy, h.TimeoutSeconds})
		}
	}
}

// callWebhooks refuses a request if a webhook that it must pass is down.
func (s *Server) callWebhooks(r *backend.Request) error {
	// The server exempts admission's own kinds, so that a broken webhook can be removed.
	if len(s.webhooks) == 0 || r.Verb == kube.Restore || r.Kind.Group == admissionv1.GroupName ||
		r.Before == nil && r.Verb != kube.Create {
		return nil
	}
	for i := range s.webhooks {
		hook := &s.webhooks[i]
		if !s.matchesRules(hook, r) || !s.matchesSelectors(hook, r) {
			continue
		}
		if problem := s.unreachable(hook.service); problem != "" {
			return apierrors.NewInternalError(fmt.Errorf(
				`failed calling webhook %q: failed to call webhook: Post "https://%s.%s.svc:%d%s?timeout=%ds": %s`,
				hook.name, hook.service.Name, hook.service.Namespace, ptr.Deref(hook.service.Port, 443),
				ptr.Deref(hook.service.Path, "/"), ptr.Deref(hook.timeout, 10), problem))
		}
	}
	return nil
}

func operationOf(verb kube.Verb) (operation admissionv1.OperationType, subresource string) {
	switch verb {
	case kube.Create:
		return admissionv1.Create, ""
	case kube.Evict:
		return admissionv1.Create, "eviction"
	case kube.Bind:
		return admissionv1.Create, "binding"
	case kube.Delete:
		return admissionv1.Delete, ""
	case kube.UpdateStatus, kube.PatchStatus:
		return admissionv1.Update, "status"
	case kube.Finalize:
		return admissionv1.Update, "finalize"
	default:
		return admissionv1.Update, ""
	}
}

func (s *Server) matchesRules(h *webhook, r *backend.Request) bool {
	versions := s.kinds.Versions(r.Kind)
	if ptr.Deref(h.matchPolicy, admissionv1.Equivalent) == admissionv1.Exact {
		versions = []*kinds.Kind{r.Served}
	}
	operation, subresource := operationOf(r.Verb)
	wrongScope := admissionv1.NamespacedScope
	if r.Served.Is(kinds.Namespaced) {
		wrongScope = admissionv1.ClusterScope
	}
	namesResource := func(pattern string) bool {
		resource, sub, _ := strings.Cut(pattern, "/")
		return (resource == "*" || resource == r.Served.Resource) && (sub == "*" || sub == subresource)
	}
	return slices.ContainsFunc(h.rules, func(rule admissionv1.RuleWithOperations) bool {
		return lists(rule.Operations, operation) && lists(rule.APIGroups, r.Kind.Group) &&
			slices.ContainsFunc(rule.Resources, namesResource) && ptr.Deref(rule.Scope, admissionv1.AllScopes) != wrongScope &&
			slices.ContainsFunc(versions, func(kind *kinds.Kind) bool { return lists(rule.APIVersions, kind.Version) })
	})
}

func lists[T ~string](patterns []T, value T) bool {
	return slices.Contains(patterns, "*") || slices.Contains(patterns, value)
}

func (s *Server) matchesSelectors(h *webhook, r *backend.Request) bool {
	selects := func(selector *metav1.LabelSelector, object kube.Object) bool {
		return object != nil && (selector == nil || kube.Matches(selector, object.GetLabels()))
	}
	switch {
	case r.Kind == kube.Namespaces.GroupKind:
		labels := map[string]string{}
		for _, source := range []kube.Object{r.Object, r.Before} {
			if source != nil {
				maps.Copy(labels, source.GetLabels())
				break
			}
		}
		labels[corev1.LabelMetadataName] = r.Name
		if h.namespaces != nil && !kube.Matches(h.namespaces, labels) {
			return false
		}
	case r.Namespace != "" && !selects(h.namespaces, s.view.Get(kube.Namespaces.GroupKind, "", r.Namespace)):
		return false
	}
	if r.Verb == kube.Evict || r.Verb == kube.Bind {
		// The object under review is the Eviction or Binding, which has no labels.
		return h.objects == nil || kube.Matches(h.objects, nil)
	}
	return selects(h.objects, r.Object) || r.Verb != kube.Create && selects(h.objects, r.Before)
}

// unreachable says why a webhook's Service cannot answer, or returns "".
func (s *Server) unreachable(reference *admissionv1.ServiceReference) string {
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
