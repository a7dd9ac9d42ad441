package memory

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// podFields are what an environment variable can be taken from, besides a label or an annotation.
var podFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.host", "spec.serviceAccountName",
	"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

func (c *checker) container(at *field.Path, container *corev1.Container, hostNetwork bool, volumes []string, names, hostPorts *[]string) {
	c.label(at.Child("name"), container.Name)
	c.unique(at.Child("name"), names, container.Name)
	c.require(container.Image != "", at.Child("image"))
	oneOf(c, at.Child("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(c, at.Child("terminationMessagePolicy"), container.TerminationMessagePolicy, corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	c.containerPorts(at.Child("ports"), container.Ports, hostNetwork, hostPorts)
	for i := range container.Env {
		c.variable(at.Child("env").Index(i), &container.Env[i])
	}
	c.mounts(at.Child("volumeMounts"), container.VolumeMounts, volumes)
	c.resources(at.Child("resources"), &container.Resources)
	c.probe(at, "livenessProbe", container.LivenessProbe)
	c.probe(at, "readinessProbe", container.ReadinessProbe)
	c.probe(at, "startupProbe", container.StartupProbe)
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				c.handler(at.Child("lifecycle"), choices(hook), corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket})
			}
		}
	}
	if security := container.SecurityContext; security != nil {
		notNegative(c, at.Child("securityContext", "runAsUser"), security.RunAsUser)
		c.forbid(ptr.Deref(security.Privileged, false) && !ptr.Deref(security.AllowPrivilegeEscalation, true),
			at.Child("securityContext"), "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
	}
}

func (c *checker) variable(at *field.Path, variable *corev1.EnvVar) {
	c.explain(at.Child("name"), variable.Name, validation.IsRelaxedEnvVarName(variable.Name))
	source := variable.ValueFrom
	if source == nil {
		return
	}
	at = at.Child("valueFrom")
	c.check(variable.Value == "" && choices(source) == 1, at, "", "must have one source, and may not be specified when `value` is not empty")
	switch {
	case source.SecretKeyRef != nil:
		c.require(source.SecretKeyRef.Name != "" && source.SecretKeyRef.Key != "", at.Child("secretKeyRef"))
	case source.ConfigMapKeyRef != nil:
		c.require(source.ConfigMapKeyRef.Name != "" && source.ConfigMapKeyRef.Key != "", at.Child("configMapKeyRef"))
	case source.FieldRef != nil:
		path := source.FieldRef.FieldPath
		if !strings.HasPrefix(path, "metadata.labels['") && !strings.HasPrefix(path, "metadata.annotations['") {
			oneOf(c, at.Child("fieldRef", "fieldPath"), path, podFields...)
		}
	}
}

func (c *checker) mounts(at *field.Path, mounts []corev1.VolumeMount, volumes []string) {
	for i, mount := range mounts {
		if !slices.Contains(volumes, mount.Name) {
			c.add(field.NotFound(at.Index(i).Child("name"), mount.Name))
		}
		if mount.MountPath == "" || slices.ContainsFunc(mounts[:i], func(other corev1.VolumeMount) bool { return other.MountPath == mount.MountPath }) {
			c.add(field.Invalid(at.Index(i).Child("mountPath"), mount.MountPath, "must be unique and not empty"))
		}
		if mount.SubPath != "" && (mount.SubPath[0] == '/' || slices.Contains(strings.Split(mount.SubPath, "/"), "..")) {
			c.add(field.Invalid(at.Index(i).Child("subPath"), mount.SubPath, "must be a relative path, and must not contain '..'"))
		}
	}
}

func (c *checker) resources(at *field.Path, resources *corev1.ResourceRequirements) {
	for _, list := range [...]corev1.ResourceList{resources.Requests, resources.Limits} {
		for name, quantity := range list { // any order
			known := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
				strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) || strings.Contains(string(name), "/")
			if !known || quantity.Sign() < 0 {
				c.add(field.Invalid(at.Key(string(name)), quantity.String(), "must be a standard or fully qualified resource, and not negative"))
			}
		}
	}
	for name, request := range resources.Requests { // any order
		limit, limited := resources.Limits[name]
		extended := strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
		if limited && request.Cmp(limit) > 0 {
			c.add(field.Invalid(at.Child("requests"), request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String())))
		} else if extended && (!limited || request.Cmp(limit) != 0) {
			c.add(field.Invalid(at.Child("requests"), request.String(), fmt.Sprintf("must be equal to %s limit", name)))
		}
	}
}

func (c *checker) containerPorts(at *field.Path, ports []corev1.ContainerPort, hostNetwork bool, hostPorts *[]string) {
	var names []string
	for i, port := range ports {
		at := at.Index(i)
		if port.Name != "" {
			c.port(at.Child("name"), intstr.FromString(port.Name))
			c.unique(at.Child("name"), &names, port.Name)
		}
		c.port(at.Child("containerPort"), intstr.FromInt32(port.ContainerPort))
		oneOf(c, at.Child("protocol"), port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
		if port.HostPort != 0 {
			c.port(at.Child("hostPort"), intstr.FromInt32(port.HostPort))
			c.unique(at.Child("hostPort"), hostPorts, fmt.Sprintf("%s/%s/%d", port.HostIP, port.Protocol, port.HostPort))
			c.check(!hostNetwork || port.HostPort == port.ContainerPort, at.Child("hostPort"), port.HostPort, "must match `containerPort` when `hostNetwork` is true")
		}
	}
}

func (c *checker) probe(at *field.Path, name string, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	at = at.Child(name)
	c.handler(at, choices(&probe.ProbeHandler), probe.ProbeHandler)
	c.check(min(probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold) >= 0,
		at, field.OmitValueType{}, "times and thresholds must be greater than or equal to 0")
	c.check(name == "readinessProbe" || probe.SuccessThreshold == 1, at.Child("successThreshold"), probe.SuccessThreshold, "must be 1")
}

func (c *checker) handler(at *field.Path, chosen int, handler corev1.ProbeHandler) {
	c.check(chosen == 1, at, field.OmitValueType{}, "must specify exactly 1 handler type")
	switch {
	case handler.Exec != nil:
		c.require(len(handler.Exec.Command) > 0, at.Child("exec", "command"))
	case handler.HTTPGet != nil:
		c.port(at.Child("httpGet", "port"), handler.HTTPGet.Port)
		oneOf(c, at.Child("httpGet", "scheme"), handler.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case handler.TCPSocket != nil:
		c.port(at.Child("tcpSocket", "port"), handler.TCPSocket.Port)
	}
}
