package merge

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/upsim/upsim/internal/seams"
)

// Rules completes the rules that a defect gives with those of the reference.
func Rules(given seams.Merge) (rules seams.Merge) {
	return seams.Or(given, seams.Merge{
		DropContainers:     slices.DeleteFunc[[]corev1.Container],
		DropContainerPorts: slices.DeleteFunc[[]corev1.ContainerPort],
		DropServicePorts:   slices.DeleteFunc[[]corev1.ServicePort],
		DropVolumes:        slices.DeleteFunc[[]corev1.Volume],
		DropMounts:         slices.DeleteFunc[[]corev1.VolumeMount],

		Env:     overwrite[[]corev1.EnvVar],
		EnvFrom: overwrite[[]corev1.EnvFromSource],
		Mounts: func(live, wanted []corev1.VolumeMount) []corev1.VolumeMount {
			return keyed(live, wanted, mountPath, rules.DropMounts, overwrite)
		},
		LoneProbe:   overwrite[*corev1.Probe],
		Probe:       handlerAndTimings,
		Tolerations: tolerations,
		Replicas:    replicas,
		Strategy:    overwrite[appsv1.DeploymentStrategy],
		// An allocated node port is sent as zero. The server puts it back.
		ServicePorts: func(live, wanted []corev1.ServicePort) []corev1.ServicePort {
			return keyed(live, wanted, servicePortKey, rules.DropServicePorts, overwrite)
		},
		BinaryData:       addKeys[[]byte],
		AggregatedRules:  keep[[]rbacv1.PolicyRule],
		InjectedCABundle: keep[string],

		TargetPort:   targetPort,
		RoleRefGroup: func(ref rbacv1.RoleRef) string { return cmp.Or(ref.APIGroup, rbacv1.GroupName) },
		Repeat:       func(string) bool { return false },
	})
}
