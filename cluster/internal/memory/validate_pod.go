package memory

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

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
	if spec.Affinity != nil {
		c.affinity(at.Child("affinity"), spec.Affinity)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		at := at.Child("topologySpreadConstraints").Index(i)
		c.check(constraint.MaxSkew > 0, at.Child("maxSkew"), constraint.MaxSkew, "must be greater than zero")
		c.require(constraint.TopologyKey != "", at.Child("topologyKey"))
		oneOf(c, at.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	}
}

func (c *checker) affinity(at *field.Path, affinity *corev1.Affinity) {
	weight := func(weight int32) {
		c.check(weight >= 1 && weight <= 100, at.Child("weight"), weight, "must be in the range 1-100")
	}
	for _, term := range affinityTerms(affinity) {
		c.require(term.TopologyKey != "", at.Child("topologyKey"))
		c.selector(at.Child("labelSelector"), term.LabelSelector)
	}
	for _, side := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		for _, term := range ptr.Deref(side, corev1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			weight(term.Weight)
		}
	}
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	for _, term := range nodes.PreferredDuringSchedulingIgnoredDuringExecution {
		weight(term.Weight)
		c.nodeTerm(at, term.Preference)
	}
	if required := nodes.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		c.require(len(required.NodeSelectorTerms) > 0, at.Child("nodeAffinity", "nodeSelectorTerms"))
		for _, term := range required.NodeSelectorTerms {
			c.nodeTerm(at, term)
		}
	}
}

func (c *checker) nodeTerm(at *field.Path, term corev1.NodeSelectorTerm) {
	for _, expression := range term.MatchExpressions {
		var fits bool
		switch values := len(expression.Values); expression.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			fits = values > 0
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			fits = values == 0
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			fits = values == 1
		}
		c.check(fits, at.Child("nodeAffinity", "matchExpressions").Key(expression.Key), expression.Operator, "is unknown, or has the wrong number of values")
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
