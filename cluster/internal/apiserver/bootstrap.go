package apiserver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/kube"
)

const defaultAccount = "default"

// Bootstrap puts in what every cluster starts with.
func (s *Server) Bootstrap() error {
	var requests []kube.Request
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		requests = append(requests, kube.Request{
			Kind: kube.Namespaces.GroupKind, Object: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		})
	}
	for _, class := range []*schedulingv1.PriorityClass{
		{
			ObjectMeta: metav1.ObjectMeta{Name: "system-cluster-critical"}, Value: 2_000_000_000,
			Description: "Used for system critical pods that must run in the cluster, but can be moved to another node if necessary.",
		},
		{
			ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"}, Value: 2_000_001_000,
			Description: "Used for system critical pods that must not be moved from their current node.",
		},
	} {
		requests = append(requests, kube.Request{Kind: kube.PriorityClasses.GroupKind, Object: class})
	}
	for _, request := range requests {
		request.Verb = kube.Restore
		if _, err := s.write(s.As(s.kernel.Running()), request); err != nil {
			return fmt.Errorf("create %s %s: %w", request.Kind.Kind, request.Object.GetName(), err)
		}
	}
	return nil
}

// withDefaultAccount adds the default service account to the changes that
// make a namespace, or that take the account from a namespace that stays.
func (s *Server) withDefaultAccount(cause *backend.Request, changes []kube.Change) []kube.Change {
	if len(changes) != 1 {
		return changes
	}
	var namespace *corev1.Namespace
	switch change := changes[0]; {
	case change.Kind == kube.Namespaces.GroupKind && change.Old == nil:
		namespace = change.New.(*corev1.Namespace)
		if kube.ServiceAccounts.Get(s.view, namespace.Name, defaultAccount) != nil {
			return changes
		}
	case change.Kind == kube.ServiceAccounts.GroupKind && change.New == nil && change.Old.GetName() == defaultAccount:
		namespace = kube.Namespaces.Get(s.view, "", change.Old.GetNamespace())
	}
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return changes
	}
	request := &backend.Request{Now: cause.Now, Request: kube.Request{
		Verb: kube.Restore, Kind: kube.ServiceAccounts.GroupKind, DryRun: cause.DryRun,
		Object: &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: defaultAccount}},
	}}
	if s.resolve(request) != nil {
		return changes
	}
	request.Before = nil
	account, _ := s.ask(request) // only a failed back end refuses this, and Err reports that
	return append(changes, account...)
}
