package memory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func privileged(security *corev1.SecurityContext) bool {
	return security != nil && ptr.Deref(security.Privileged, false)
}

func (c *checker) containerSecurity(at *field.Path, security *corev1.SecurityContext) {
	c.identity(at, "runAsUser", security.RunAsUser)
	c.identity(at, "runAsGroup", security.RunAsGroup)
	c.seccomp(at, security.SeccompProfile)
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
