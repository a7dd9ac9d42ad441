package merge

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/fieldpath"
)

func podSecurity(live, wanted *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	// The server stores an absent context as an empty one.
	absent := live == nil || len(fieldpath.Paths(live, &corev1.PodSecurityContext{})) == 0
	if absent && wanted == nil {
		return live
	}
	if absent || wanted == nil {
		return wanted
	}
	live.RunAsUser = wanted.RunAsUser
	live.RunAsGroup = wanted.RunAsGroup
	live.RunAsNonRoot = wanted.RunAsNonRoot
	live.FSGroup = wanted.FSGroup
	live.SeccompProfile = wanted.SeccompProfile
	live.SupplementalGroups = addEntries(live.SupplementalGroups, wanted.SupplementalGroups, itself)
	live.Sysctls = addEntries(live.Sysctls, wanted.Sysctls, func(sysctl corev1.Sysctl) string { return sysctl.Name })
	live.SELinuxOptions = seLinux(live.SELinuxOptions, wanted.SELinuxOptions)
	return live
}

func containerSecurity(live, wanted *corev1.SecurityContext) *corev1.SecurityContext {
	if live == nil || wanted == nil {
		return wanted
	}
	live.Privileged = wanted.Privileged
	live.RunAsUser = wanted.RunAsUser
	live.RunAsNonRoot = wanted.RunAsNonRoot
	live.ReadOnlyRootFilesystem = wanted.ReadOnlyRootFilesystem
	live.AllowPrivilegeEscalation = wanted.AllowPrivilegeEscalation
	live.SeccompProfile = wanted.SeccompProfile
	live.Capabilities = capabilities(live.Capabilities, wanted.Capabilities)
	live.SELinuxOptions = seLinux(live.SELinuxOptions, wanted.SELinuxOptions)
	return live
}

func capabilities(live, wanted *corev1.Capabilities) *corev1.Capabilities {
	if live == nil || wanted == nil {
		return wanted
	}
	live.Add = addEntries(live.Add, wanted.Add, itself)
	live.Drop = addEntries(live.Drop, wanted.Drop, itself)
	return live
}

func seLinux(live, wanted *corev1.SELinuxOptions) *corev1.SELinuxOptions {
	if live == nil || wanted == nil {
		return wanted
	}
	ifSet(&live.User, wanted.User)
	ifSet(&live.Role, wanted.Role)
	ifSet(&live.Type, wanted.Type)
	ifSet(&live.Level, wanted.Level)
	return live
}
