package memory

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

func (c *checker) pod(pod, old *corev1.Pod) {
	if old != nil {
		c.podUpdate(pod, old)
	}
	if old != nil && objects.Equal(&pod.Spec, &old.Spec) {
		return
	}
	c.podSpec(specPath, &pod.Spec)
	c.forbid(pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0, specPath.Child("nodeName"), "cannot be set until all schedulingGates have been cleared")
	c.require(pod.Spec.NodeName != "" || !kube.MirrorPod(pod), specPath.Child("nodeName"))
	for container := range containersOf(&pod.Spec) {
		if strings.TrimSpace(container.Image) != container.Image {
			c.add(field.Invalid(specPath.Child("containers").Key(container.Name).Child("image"), container.Image, "must not have leading or trailing whitespace"))
		}
	}
}

func (c *checker) podUpdate(pod, old *corev1.Pod) {
	spec, was := pod.Spec, &old.Spec
	for _, kept := range was.Tolerations {
		c.forbid(!slices.ContainsFunc(spec.Tolerations, func(toleration corev1.Toleration) bool {
			toleration.TolerationSeconds = kept.TolerationSeconds
			return toleration == kept
		}), specPath.Child("tolerations"), "existing toleration can not be modified except its tolerationSeconds")
	}
	for _, gate := range spec.SchedulingGates {
		c.forbid(!slices.Contains(was.SchedulingGates, gate), specPath.Child("schedulingGates"), "only deletion is allowed")
	}
	if deadline := was.ActiveDeadlineSeconds; deadline != nil {
		c.check(spec.ActiveDeadlineSeconds != nil && *spec.ActiveDeadlineSeconds <= *deadline, specPath.Child("activeDeadlineSeconds"),
			spec.ActiveDeadlineSeconds, "must be less than or equal to previous value")
	}
	spec.Containers, spec.InitContainers = withImagesOf(spec.Containers, was.Containers), withImagesOf(spec.InitContainers, was.InitContainers)
	spec.Tolerations, spec.SchedulingGates, spec.ActiveDeadlineSeconds = was.Tolerations, was.SchedulingGates, was.ActiveDeadlineSeconds
	if len(was.SchedulingGates) > 0 {
		spec.NodeSelector, spec.Affinity = was.NodeSelector, was.Affinity
	}
	c.forbid(!objects.Equal(&spec, was), specPath, "pod updates may not change fields other than `spec.containers[*].image`,"+
		"`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"+
		"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)")
}

func withImagesOf(containers, others []corev1.Container) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range min(len(containers), len(others)) {
		containers[i].Image = others[i].Image
	}
	return containers
}

func (c *checker) podSpec(at *field.Path, spec *corev1.PodSpec) {
	var volumes, names, hostPorts []string
	for i := range spec.Volumes {
		c.volume(at.Child("volumes").Index(i), &spec.Volumes[i], &volumes)
	}
	c.require(len(spec.Containers) > 0, at.Child("containers"))
	for i := range spec.Containers {
		c.container(at.Child("containers").Index(i), &spec.Containers[i], spec.HostNetwork, volumes, &names, &hostPorts)
	}
	for i := range spec.InitContainers {
		c.container(at.Child("initContainers").Index(i), &spec.InitContainers[i], spec.HostNetwork, volumes, &names, new([]string))
	}
	oneOf(c, at.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	oneOf(c, at.Child("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	c.require(spec.DNSPolicy != corev1.DNSNone || spec.DNSConfig != nil, at.Child("dnsConfig"))
	c.labels(at.Child("nodeSelector"), spec.NodeSelector)
	if name := spec.ServiceAccountName; name != "" && !plainDotted(name) {
		c.explain(at.Child("serviceAccountName"), name, validation.IsDNS1123Subdomain(name))
	}
	if deadline := spec.ActiveDeadlineSeconds; deadline != nil {
		c.check(*deadline > 0, at.Child("activeDeadlineSeconds"), *deadline, "must be greater than 0")
	}
	c.placement(at, spec)
}

func (c *checker) placement(at *field.Path, spec *corev1.PodSpec) {
	for i, toleration := range spec.Tolerations {
		var problem string
		switch exists := toleration.Operator == corev1.TolerationOpExists; {
		case !exists && toleration.Operator != "" && toleration.Operator != corev1.TolerationOpEqual:
			problem = "operator must be Equal or Exists"
		case !exists && toleration.Key == "":
			problem = "operator must be Exists when `key` is empty, which means \"match all values and all keys\""
		case exists && toleration.Value != "":
			problem = "value must be empty when `operator` is 'Exists'"
		case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
			problem = "effect must be 'NoExecute' when `tolerationSeconds` is set"
		case toleration.Effect != "" && !slices.Contains(taintEffects, toleration.Effect):
			problem = "effect must be NoSchedule, PreferNoSchedule or NoExecute"
		default:
			continue
		}
		c.add(field.Invalid(at.Child("tolerations").Index(i), toleration, problem))
	}
	for _, term := range affinityTerms(spec.Affinity) {
		c.require(term.TopologyKey != "", at.Child("affinity", "topologyKey"))
		c.selector(at.Child("affinity", "labelSelector"), term.LabelSelector)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		at := at.Child("topologySpreadConstraints").Index(i)
		c.check(constraint.MaxSkew > 0, at.Child("maxSkew"), constraint.MaxSkew, "must be greater than zero")
		c.require(constraint.TopologyKey != "", at.Child("topologyKey"))
		oneOf(c, at.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	}
}

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

// choices counts the fields that are set in a struct of pointers.
func choices[T any](union *T) (count int) {
	value := reflect.ValueOf(union).Elem()
	for i := range value.NumField() {
		if !value.Field(i).IsNil() {
			count++
		}
	}
	return count
}

func (c *checker) volume(at *field.Path, volume *corev1.Volume, names *[]string) {
	c.label(at.Child("name"), volume.Name)
	c.unique(at.Child("name"), names, volume.Name)
	c.forbid(choices(&volume.VolumeSource) > 1, at, "may not specify more than 1 volume type")
	switch {
	case volume.Secret != nil:
		c.require(volume.Secret.SecretName != "", at.Child("secret", "secretName"))
	case volume.ConfigMap != nil:
		c.require(volume.ConfigMap.Name != "", at.Child("configMap", "name"))
	case volume.HostPath != nil:
		c.require(volume.HostPath.Path != "", at.Child("hostPath", "path"))
	case volume.PersistentVolumeClaim != nil:
		c.require(volume.PersistentVolumeClaim.ClaimName != "", at.Child("persistentVolumeClaim", "claimName"))
	}
}

func (c *checker) container(at *field.Path, container *corev1.Container, hostNetwork bool, volumes []string, names, hostPorts *[]string) {
	c.label(at.Child("name"), container.Name)
	c.unique(at.Child("name"), names, container.Name)
	c.require(container.Image != "", at.Child("image"))
	oneOf(c, at.Child("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(c, at.Child("terminationMessagePolicy"), container.TerminationMessagePolicy, corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	c.containerPorts(at.Child("ports"), container.Ports, hostNetwork, hostPorts)
	for i := range container.Env {
		if variable := &container.Env[i]; variable.Name == "" || variable.ValueFrom != nil {
			c.require(variable.Name != "", at.Child("env").Index(i).Child("name"))
			c.check(variable.ValueFrom == nil || variable.Value == "" && choices(variable.ValueFrom) == 1,
				at.Child("env").Index(i).Child("valueFrom"), "", "must have one source, and may not be specified when `value` is not empty")
		}
	}
	var paths []string
	for i, mount := range container.VolumeMounts {
		if !slices.Contains(volumes, mount.Name) {
			c.add(field.NotFound(at.Child("volumeMounts").Index(i).Child("name"), mount.Name))
		}
		if mount.MountPath == "" || slices.Contains(paths, mount.MountPath) {
			c.add(field.Invalid(at.Child("volumeMounts").Index(i).Child("mountPath"), mount.MountPath, "must be unique and not empty"))
		}
		paths = append(paths, mount.MountPath)
	}
	for name, request := range container.Resources.Requests { // any order
		if limit, limited := container.Resources.Limits[name]; request.Sign() < 0 || limited && request.Cmp(limit) > 0 {
			c.add(field.Invalid(at.Child("resources", "requests"), request.String(), fmt.Sprintf("must be between 0 and the %s limit", name)))
		}
	}
	c.probe(at, "livenessProbe", container.LivenessProbe)
	c.probe(at, "readinessProbe", container.ReadinessProbe)
	c.probe(at, "startupProbe", container.StartupProbe)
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
	handlers := choices(&probe.ProbeHandler)
	c.require(handlers > 0, at)
	c.forbid(handlers > 1, at, "may not specify more than 1 handler type")
	if probe.HTTPGet != nil {
		c.port(at.Child("httpGet", "port"), probe.HTTPGet.Port)
	}
	if probe.TCPSocket != nil {
		c.port(at.Child("tcpSocket", "port"), probe.TCPSocket.Port)
	}
	c.check(min(probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold) >= 0,
		at, field.OmitValueType{}, "times and thresholds must be greater than or equal to 0")
	c.check(name == "readinessProbe" || probe.SuccessThreshold == 1, at.Child("successThreshold"), probe.SuccessThreshold, "must be 1")
}
