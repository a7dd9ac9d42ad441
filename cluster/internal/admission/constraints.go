package admission

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

var constraintsKind = schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"}

// Constrain stands for OpenShift's security context constraints, which fill in
// what the restricted level demands before Pod Security sees a pod. Without it,
// pods that run there would be refused here. It returns the pod or a changed copy.
func Constrain(view kube.View, served *kinds.Catalog, pod *corev1.Pod) *corev1.Pod {
	namespace := kube.Namespaces.Get(view, "", pod.Namespace)
	if namespace == nil || namespace.Labels[security.EnforceLevelLabel] != string(security.LevelRestricted) {
		return pod
	}
	openShift := namespace.Annotations["openshift.io/sa.scc.uid-range"] != "" || served.Versions(constraintsKind) != nil
	if level := namespace.Labels["openshift.io/run-level"]; !openShift || level == "0" || level == "1" {
		return pod
	}
	pod = pod.DeepCopy()
	whole := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	whole.SeccompProfile = cmp.Or(whole.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	pod.Spec.SecurityContext = whole
	for container := range objects.Containers(&pod.Spec) {
		own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
		if container.SecurityContext = own; ptr.Deref(own.Privileged, false) {
			continue
		}
		own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, new(false))
		own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, whole.RunAsNonRoot, new(true))
		own.Capabilities = &corev1.Capabilities{Add: ptr.Deref(own.Capabilities, corev1.Capabilities{}).Add, Drop: []corev1.Capability{"ALL"}}
	}
	return pod
}
