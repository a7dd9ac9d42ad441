package merge

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/upsim/upsim/internal/direct"
)

// dispatch picks the client and the merger of the manifest's kind.
func (m *merger) dispatch(ctx context.Context, c Clients) (Result, error) {
	k, namespace := c.Kubernetes, m.manifest.Key.Namespace
	m.direct, _ = k.(direct.Client)
	switch m.manifest.Typed.(type) {
	case *appsv1.Deployment:
		return applyTyped(ctx, m, k.AppsV1().Deployments(namespace), m.deployment)
	case *appsv1.DaemonSet:
		return applyTyped(ctx, m, k.AppsV1().DaemonSets(namespace), m.daemonSet)
	case *batchv1.Job:
		return applyTyped(ctx, m, k.BatchV1().Jobs(namespace), m.job)
	case *batchv1.CronJob:
		return applyTyped(ctx, m, k.BatchV1().CronJobs(namespace), m.cronJob)
	case *corev1.Service:
		return applyTyped(ctx, m, k.CoreV1().Services(namespace), m.service)
	case *corev1.ConfigMap:
		return applyTyped(ctx, m, k.CoreV1().ConfigMaps(namespace), m.configMap)
	case *corev1.ServiceAccount:
		return applyTyped(ctx, m, k.CoreV1().ServiceAccounts(namespace), serviceAccount)
	case *corev1.Namespace:
		return applyTyped(ctx, m, k.CoreV1().Namespaces(), func(_, _ *corev1.Namespace) {})
	case *rbacv1.Role:
		return applyTyped(ctx, m, k.RbacV1().Roles(namespace), role)
	case *rbacv1.ClusterRole:
		return applyTyped(ctx, m, k.RbacV1().ClusterRoles(), m.clusterRole)
	case *rbacv1.RoleBinding:
		return applyTyped(ctx, m, k.RbacV1().RoleBindings(namespace), m.roleBinding)
	case *rbacv1.ClusterRoleBinding:
		return applyTyped(ctx, m, k.RbacV1().ClusterRoleBindings(), m.clusterRoleBinding)
	case *admissionv1.ValidatingWebhookConfiguration:
		return applyTyped(ctx, m, k.AdmissionregistrationV1().ValidatingWebhookConfigurations(), validatingWebhooks)
	}
	client, err := dynamicClient(c, m.manifest)
	if err != nil {
		return Result{}, err
	}
	return m.applyUnstructured(ctx, dynamicResource{client})
}

// applyTyped gives merge a shallow copy of each side, with the metadata already
// merged. A merger that edits their nested parts must copy those first.
func applyTyped[S any, T interface {
	*S
	object
}](ctx context.Context, m *merger, client resource[T], merge func(live, wanted T),
) (Result, error) {
	if m.direct != nil {
		client = directResource[T]{m.direct, m.manifest.Key}
	}
	wanted := func() (T, error) {
		want := T(new(*m.manifest.Typed.(T)))
		return want, m.Proxy.inject(want)
	}
	return apply(ctx, m, client, wanted, func(live, wanted T) T {
		merged := T(new(*live))
		metadata(merged, wanted)
		merge(merged, wanted)
		return merged
	})
}
