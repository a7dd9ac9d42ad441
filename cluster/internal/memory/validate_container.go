package memory

import (
	"fmt"
	resourcehelper "k8s.io/component-helpers/resource"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// podFields are what an environment variable can be taken from, besides a label or an annotation.
var podFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.host", "spec.serviceAccountName",
	"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

func (c *checker) container(at *field.Path, container *corev1.Container, pod *corev1.PodSpec, volumes []string, names, hostPorts *[]string) {
	c.label(at.Child("name"), container.Name)
	c.unique(at.Child("name"), names, container.Name)
	c.require(container.Image != "", at.Child("image"))
	oneOf(c, at.Child("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(c, at.Child("terminationMessagePolicy"), container.TerminationMessagePolicy, corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	c.containerPorts(at.Child("ports"), container.Ports, pod.HostNetwork, hostPorts)
	for i := range container.Env {
		c.variable(at.Child("env").Index(i), &container.Env[i])
	}
	for i := range container.EnvFrom {
		c.variableSource(at.Child("envFrom").Index(i), &container.EnvFrom[i])
	}
	c.mounts(at.Child("volumeMounts"), container, volumes)
	c.resources(at.Child("resources"), &container.Resources)
	c.probe(at, "livenessProbe", container.LivenessProbe)
	c.probe(at, "readinessProbe", container.ReadinessProbe)
	c.probe(at, "startupProbe", container.StartupProbe)
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				c.hook(at.Child("lifecycle"), hook, *pod.TerminationGracePeriodSeconds)
			}
		}
	}
	if container.SecurityContext != nil {
		c.containerSecurity(at.Child("securityContext"), container.SecurityContext)
	}
}

func (c *checker) initContainer(at *field.Path, container *corev1.Container) {
	watched := container.Lifecycle != nil || container.LivenessProbe != nil || container.ReadinessProbe != nil || container.StartupProbe != nil
	c.forbid(watched && container.RestartPolicy == nil, at, "probes and lifecycle may not be set for init containers without restartPolicy=Always")
}

func (c *checker) hook(at *field.Path, hook *corev1.LifecycleHandler, grace int64) {
	c.handler(at, choices(hook), corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket})
	if sleep := hook.Sleep; sleep != nil {
		c.check(sleep.Seconds >= 0 && sleep.Seconds <= grace, at.Child("sleep"), sleep.Seconds, "must be non-negative and less than terminationGracePeriodSeconds")
	}
}

func (c *checker) variableSource(at *field.Path, source *corev1.EnvFromSource) {
	switch {
	case (source.SecretRef == nil) == (source.ConfigMapRef == nil):
		c.add(field.Invalid(at, "", "must specify exactly one of `configMapRef` and `secretRef`"))
	case source.SecretRef != nil:
		c.reference(at.Child("secretRef", "name"), source.SecretRef.Name)
	default:
		c.reference(at.Child("configMapRef", "name"), source.ConfigMapRef.Name)
	}
}

func (c *checker) keyReference(at *field.Path, name, key string) {
	c.reference(at.Child("name"), name)
	if !plainDotted(key) {
		c.explain(at.Child("key"), key, validation.IsConfigMapKey(key))
	}
}

// fieldReference also allows any one label or annotation.
func (c *checker) fieldReference(at *field.Path, reference *corev1.ObjectFieldSelector, allowed ...string) {
	if path := reference.FieldPath; !strings.HasPrefix(path, "metadata.labels['") && !strings.HasPrefix(path, "metadata.annotations['") {
		oneOf(c, at.Child("fieldRef", "fieldPath"), path, allowed...)
	}
}

func (c *checker) resourceReference(at *field.Path, reference *corev1.ResourceFieldSelector) {
	side, name, _ := strings.Cut(reference.Resource, ".")
	c.check((side == "limits" || side == "requests") && standardResource(corev1.ResourceName(name)),
		at.Child("resourceFieldRef", "resource"), reference.Resource, "must be the limits or requests of a standard resource")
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
		c.keyReference(at.Child("secretKeyRef"), source.SecretKeyRef.Name, source.SecretKeyRef.Key)
	case source.ConfigMapKeyRef != nil:
		c.keyReference(at.Child("configMapKeyRef"), source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Key)
	case source.FieldRef != nil:
		c.fieldReference(at, source.FieldRef, podFields...)
	case source.ResourceFieldRef != nil:
		c.resourceReference(at, source.ResourceFieldRef)
	}
}

func (c *checker) mounts(at *field.Path, container *corev1.Container, volumes []string) {
	mounts := container.VolumeMounts
	for i, mount := range mounts {
		if !slices.Contains(volumes, mount.Name) {
			c.add(field.NotFound(at.Index(i).Child("name"), mount.Name))
		}
		if mount.MountPath == "" || slices.ContainsFunc(mounts[:i], func(other corev1.VolumeMount) bool { return other.MountPath == mount.MountPath }) {
			c.add(field.Invalid(at.Index(i).Child("mountPath"), mount.MountPath, "must be unique and not empty"))
		}
		if mount.SubPath != "" {
			c.relativePath(at.Index(i).Child("subPath"), mount.SubPath)
			c.check(mount.SubPathExpr == "", at.Index(i).Child("subPathExpr"), mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
		if mode := mount.MountPropagation; mode != nil {
			at := at.Index(i).Child("mountPropagation")
			oneOf(c, at, *mode, corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
			c.forbid(*mode == corev1.MountPropagationBidirectional && !privileged(container.SecurityContext), at,
				"Bidirectional mount propagation is available only to privileged containers")
		}
	}
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func standardResource(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || hugePages(name)
}

func extendedResource(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func (c *checker) resources(at *field.Path, resources *corev1.ResourceRequirements) {
	var pages, compute bool
	for _, list := range [...]corev1.ResourceList{resources.Requests, resources.Limits} {
		for name, quantity := range list { // any order
			pages, compute = pages || hugePages(name), compute || name == corev1.ResourceCPU || name == corev1.ResourceMemory
			if !standardResource(name) && !strings.Contains(string(name), "/") || quantity.Sign() < 0 {
				c.add(field.Invalid(at.Key(string(name)), quantity.String(), "must be a standard or fully qualified resource, and not negative"))
			} else if extendedResource(name) && quantity.MilliValue()%1000 != 0 {
				c.add(field.Invalid(at.Key(string(name)), quantity.String(), "must be an integer"))
			}
		}
	}
	c.forbid(pages && !compute, at, "HugePages require cpu or memory")
	for name, request := range resources.Requests { // any order
		limit, limited := resources.Limits[name]
		if limited && request.Cmp(limit) > 0 {
			c.add(field.Invalid(at.Child("requests"), request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String())))
		} else if (extendedResource(name) || hugePages(name)) && (!limited || request.Cmp(limit) != 0) {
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
	if grace := probe.TerminationGracePeriodSeconds; grace != nil {
		c.check(*grace > 0 && name != "readinessProbe", at.Child("terminationGracePeriodSeconds"), *grace, "must be greater than 0, and not set for a readiness probe")
	}
}

func (c *checker) handler(at *field.Path, chosen int, handler corev1.ProbeHandler) {
	c.check(chosen == 1, at, field.OmitValueType{}, "must specify exactly 1 handler type")
	switch {
	case handler.Exec != nil:
		c.require(len(handler.Exec.Command) > 0, at.Child("exec", "command"))
	case handler.HTTPGet != nil:
		c.port(at.Child("httpGet", "port"), handler.HTTPGet.Port)
		oneOf(c, at.Child("httpGet", "scheme"), handler.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
		for _, header := range handler.HTTPGet.HTTPHeaders {
			c.explain(at.Child("httpGet", "httpHeaders"), header.Name, validation.IsHTTPHeaderName(header.Name))
		}
	case handler.GRPC != nil:
		c.port(at.Child("grpc", "port"), intstr.FromInt32(handler.GRPC.Port))
	case handler.TCPSocket != nil:
		c.port(at.Child("tcpSocket", "port"), handler.TCPSocket.Port)
	}
}

// podResources checks what a pod asks for as a whole, against what its containers do.
func (c *checker) podResources(at *field.Path, spec *corev1.PodSpec) {
	if spec.Resources == nil {
		return
	}
	c.resources(at, spec.Resources)
	c.forbid(len(spec.Resources.Claims) > 0, at.Child("claims"), "claims may not be set for Resources at pod-level")
	needed := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	for name, request := range spec.Resources.Requests { // any order
		c.check(resourcehelper.IsSupportedPodLevelResource(name), at.Child("requests").Key(string(name)), name, "must be cpu, memory or huge pages")
		c.check(request.Cmp(needed[name]) >= 0, at.Child("requests").Key(string(name)), request.String(), "must be greater than or equal to aggregate container requests")
	}
	for name, limit := range spec.Resources.Limits { // any order
		c.check(resourcehelper.IsSupportedPodLevelResource(name), at.Child("limits").Key(string(name)), name, "must be cpu, memory or huge pages")
		for _, container := range spec.Containers {
			c.check(limit.Cmp(container.Resources.Limits[name]) >= 0, at.Child("limits").Key(string(name)), limit.String(), "must not be less than the limit of "+container.Name)
		}
	}
}
