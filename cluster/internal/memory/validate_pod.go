package memory

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

func (c *checker) pod(pod, old *corev1.Pod) {
	if old != nil {
		c.podUpdate(pod, old)
	}
	if old != nil && fieldpath.Same(&pod.Spec, &old.Spec) {
		return
	}
	c.podSpec(specPath, &pod.Spec)
	c.forbid(old == nil && len(pod.Spec.EphemeralContainers) > 0, specPath.Child("ephemeralContainers"), "cannot be set on create")
	c.forbid(pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0, specPath.Child("nodeName"), "cannot be set until all schedulingGates have been cleared")
	c.require(pod.Spec.NodeName != "" || !kube.MirrorPod(pod), specPath.Child("nodeName"))
	for container := range objects.Containers(&pod.Spec) {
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
	c.forbid(!fieldpath.Same(&spec, was), specPath, "pod updates may not change fields other than `spec.containers[*].image`,"+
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
		c.container(at.Child("containers").Index(i), &spec.Containers[i], spec, volumes, &names, &hostPorts)
	}
	for i := range spec.InitContainers {
		c.container(at.Child("initContainers").Index(i), &spec.InitContainers[i], spec, volumes, &names, new([]string))
		c.initContainer(at.Child("initContainers").Index(i), &spec.InitContainers[i])
	}
	oneOf(c, at.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	oneOf(c, at.Child("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	c.labels(at.Child("nodeSelector"), spec.NodeSelector)
	c.podNames(at, spec)
	c.nameResolution(at, spec)
	c.podSecurity(at, spec.SecurityContext)
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		c.add(field.Invalid(at.Child("shareProcessNamespace"), true, "ShareProcessNamespace and HostPID cannot both be enabled"))
	}
	optionalOneOf(c, at, "preemptionPolicy", spec.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	if spec.OS != nil {
		oneOf(c, at.Child("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
	}
	if deadline := spec.ActiveDeadlineSeconds; deadline != nil {
		c.check(*deadline > 0, at.Child("activeDeadlineSeconds"), *deadline, "must be greater than 0")
	}
	c.placement(at, spec)
	c.userNamespace(at, spec)
	c.operatingSystem(at, spec)
	c.podResources(at.Child("resources"), spec)
}

func (c *checker) podNames(at *field.Path, spec *corev1.PodSpec) {
	for _, name := range [...]struct{ field, value string }{
		{"serviceAccountName", spec.ServiceAccountName}, {"nodeName", spec.NodeName}, {"priorityClassName", spec.PriorityClassName},
	} {
		if name.value != "" && !plainDotted(name.value) {
			c.reference(at.Child(name.field), name.value)
		}
	}
	if spec.RuntimeClassName != nil {
		c.reference(at.Child("runtimeClassName"), *spec.RuntimeClassName)
	}
	for i, gate := range spec.ReadinessGates {
		c.key(at.Child("readinessGates").Index(i).Child("conditionType"), string(gate.ConditionType))
	}
	var gates []string
	for i, gate := range spec.SchedulingGates {
		c.key(at.Child("schedulingGates").Index(i), gate.Name)
		c.unique(at.Child("schedulingGates").Index(i), &gates, gate.Name)
	}
}

func (c *checker) nameResolution(at *field.Path, spec *corev1.PodSpec) {
	if spec.Hostname != "" {
		c.label(at.Child("hostname"), spec.Hostname)
	}
	if spec.Subdomain != "" {
		c.label(at.Child("subdomain"), spec.Subdomain)
	}
	for i, alias := range spec.HostAliases {
		c.address(at.Child("hostAliases").Index(i).Child("ip"), alias.IP)
		for _, name := range alias.Hostnames {
			c.reference(at.Child("hostAliases").Index(i).Child("hostnames"), name)
		}
	}
	if spec.DNSConfig == nil && spec.DNSPolicy != corev1.DNSNone {
		return
	}
	config, at := ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{}), at.Child("dnsConfig")
	c.require(spec.DNSPolicy != corev1.DNSNone || len(config.Nameservers) > 0, at.Child("nameservers"))
	c.check(len(config.Nameservers) <= 3, at.Child("nameservers"), config.Nameservers, "must not have more than 3 nameservers")
	for i, server := range config.Nameservers {
		c.address(at.Child("nameservers").Index(i), server)
	}
	for i, option := range config.Options {
		c.require(option.Name != "", at.Child("options").Index(i))
	}
}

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
