package memory

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/internal/fieldpath"
)

func privileged(security *corev1.SecurityContext) bool {
	return security != nil && ptr.Deref(security.Privileged, false)
}

func (c *checker) containerSecurity(at *field.Path, security *corev1.SecurityContext) {
	c.identity(at, "runAsUser", security.RunAsUser)
	c.identity(at, "runAsGroup", security.RunAsGroup)
	c.seccomp(at, security.SeccompProfile)
	c.appArmor(at, security.AppArmorProfile)
	optionalOneOf(c, at, "procMount", security.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	administers := security.Capabilities != nil && slices.Contains(security.Capabilities.Add, "CAP_SYS_ADMIN")
	c.forbid((privileged(security) || administers) && !ptr.Deref(security.AllowPrivilegeEscalation, true), at,
		"cannot set `allowPrivilegeEscalation` to false with `privileged` or CAP_SYS_ADMIN")
}

func (c *checker) podSecurity(spec *field.Path, security *corev1.PodSecurityContext) {
	at := spec.Child("securityContext")
	c.identity(at, "runAsUser", security.RunAsUser)
	c.identity(at, "runAsGroup", security.RunAsGroup)
	c.identity(at, "fsGroup", security.FSGroup)
	for i := range security.SupplementalGroups {
		c.identity(at, "supplementalGroups", &security.SupplementalGroups[i])
	}
	c.seccomp(at, security.SeccompProfile)
	c.appArmor(at, security.AppArmorProfile)
	var sysctls []string
	for i, sysctl := range security.Sysctls {
		c.check(sysctlName.MatchString(sysctl.Name), at.Child("sysctls").Index(i).Child("name"), sysctl.Name, "must be the name of a kernel parameter")
		c.unique(at.Child("sysctls").Index(i).Child("name"), &sysctls, sysctl.Name)
	}
	optionalOneOf(c, at, "supplementalGroupsPolicy", security.SupplementalGroupsPolicy, corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	optionalOneOf(c, at, "seLinuxChangePolicy", security.SELinuxChangePolicy, corev1.SELinuxChangePolicyRecursive)
	optionalOneOf(c, at, "fsGroupChangePolicy", security.FSGroupChangePolicy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
}

// identity checks the number of a user or a group.
func (c *checker) identity(parent *field.Path, name string, id *int64) {
	if id != nil {
		c.explain(parent.Child(name), *id, validation.IsValidUserID(*id))
	}
}

func (c *checker) seccomp(parent *field.Path, profile *corev1.SeccompProfile) {
	if profile == nil {
		return
	}
	at := parent.Child("seccompProfile")
	oneOf(c, at.Child("type"), profile.Type, corev1.SeccompProfileTypeLocalhost, corev1.SeccompProfileTypeRuntimeDefault, corev1.SeccompProfileTypeUnconfined)
	c.check((profile.Type == corev1.SeccompProfileTypeLocalhost) == (profile.LocalhostProfile != nil), at.Child("localhostProfile"),
		field.OmitValueType{}, "must be set exactly when the type is Localhost")
}

var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

func (c *checker) appArmor(parent *field.Path, profile *corev1.AppArmorProfile) {
	if profile == nil {
		return
	}
	at := parent.Child("appArmorProfile")
	oneOf(c, at.Child("type"), profile.Type, corev1.AppArmorProfileTypeLocalhost, corev1.AppArmorProfileTypeRuntimeDefault, corev1.AppArmorProfileTypeUnconfined)
	c.check((profile.Type == corev1.AppArmorProfileTypeLocalhost) == (profile.LocalhostProfile != nil), at.Child("localhostProfile"),
		field.OmitValueType{}, "must be set exactly when the type is Localhost")
}

func (c *checker) userNamespace(at *field.Path, spec *corev1.PodSpec) {
	own := !ptr.Deref(spec.HostUsers, true)
	if own && (spec.HostNetwork || spec.HostPID || spec.HostIPC) {
		c.add(field.Forbidden(at.Child("hostUsers"), "hostNetwork, hostPID and hostIPC may not be set when `hostUsers` is false"))
	}
	for container := range objects.Containers(spec) {
		if security := container.SecurityContext; !own && security != nil && ptr.Deref(security.ProcMount, "") == corev1.UnmaskedProcMount {
			c.add(field.Invalid(at.Child("hostUsers"), spec.HostUsers, "`hostUsers` must be false to use `Unmasked`"))
		}
	}
}

// operatingSystem refuses the settings of the one that a pod does not run on.
func (c *checker) operatingSystem(at *field.Path, spec *corev1.PodSpec) {
	if spec.OS == nil {
		return
	}
	pod := *spec.SecurityContext
	windows := pod.WindowsOptions != nil
	pod.WindowsOptions, pod.RunAsNonRoot = nil, nil
	linux := !fieldpath.Same(&pod, &corev1.PodSecurityContext{}) || spec.HostUsers != nil || spec.HostPID || spec.HostIPC || spec.ShareProcessNamespace != nil || spec.Resources != nil
	for container := range objects.Containers(spec) {
		own := ptr.Deref(container.SecurityContext, corev1.SecurityContext{})
		windows = windows || own.WindowsOptions != nil
		own.WindowsOptions, own.RunAsNonRoot = nil, nil
		linux = linux || own != corev1.SecurityContext{}
	}
	c.forbid(spec.OS.Name == corev1.Windows && linux, at.Child("securityContext"), "a user, a group or another setting of Linux cannot be set for a windows pod")
	c.forbid(spec.OS.Name == corev1.Linux && windows, at.Child("securityContext", "windowsOptions"), "windows options cannot be set for a linux pod")
}
