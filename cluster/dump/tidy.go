package dump

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// droppedKinds are never kept. A kind of "*" stands for its whole group.
var droppedKinds = map[string][]string{
	// These hold credentials, or may.
	"oauth.openshift.io":                {"*"},
	"machineconfiguration.openshift.io": {"MachineConfig", "ControllerConfig"},
	"certificates.k8s.io":               {"*"},
	// These are records that the cluster makes anew, or that nothing in it
	// reads. Those that could refuse a pod get a note.
	"":                              {"Secret", "Event", "Endpoints", "ComponentStatus"},
	"policy":                        {"PodSecurityPolicy"},
	"extensions":                    {"PodSecurityPolicy"},
	"events.k8s.io":                 {"*"},
	"discovery.k8s.io":              {"*"},
	"coordination.k8s.io":           {"*"},
	"apiregistration.k8s.io":        {"*"},
	"flowcontrol.apiserver.k8s.io":  {"*"},
	"metrics.k8s.io":                {"*"},
	"networking.k8s.io":             {"IPAddress", "ServiceCIDR"},
	"storage.k8s.io":                {"VolumeAttachment", "CSIStorageCapacity"},
	"apiserver.openshift.io":        {"APIRequestCount"},
	"authorization.openshift.io":    {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
	"image.openshift.io":            {"Image", "ImageTag", "ImageStreamTag"},
	"project.openshift.io":          {"*"},
	"packages.operators.coreos.com": {"*"},
}

func isDropped(kind schema.GroupKind) bool {
	kinds := droppedKinds[kind.Group]
	return len(kinds) > 0 && (kinds[0] == "*" || slices.Contains(kinds, kind.Kind))
}

// tidy takes out of an object what a simulation has no use for, and what would
// keep an API server from taking it back.
func tidy(object kube.Object) kube.Object {
	manifest.MakeSharable(object)
	object.SetSelfLink("")
	// Nobody applies these, and their field managers are half of a large dump.
	if manifest.MadeByController(kube.KindOf(object), object) {
		object.SetManagedFields(nil)
	}
	if clusterScoped, builtIn := manifest.ClusterScoped(kube.KindOf(object)); builtIn {
		settleNamespace(object, clusterScoped)
	}
	if template := kube.TemplateOf(object); template != nil {
		dropRedacted(&template.Spec)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		tidyPod(object)
	case *corev1.Node:
		object.Spec.PodCIDR, object.Spec.PodCIDRs = "", nil
		object.Status.Addresses = slices.DeleteFunc(object.Status.Addresses, func(address corev1.NodeAddress) bool {
			return (address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP) && redacted(address.Address)
		})
	case *corev1.Service:
		if spec := &object.Spec; spec.ClusterIP != corev1.ClusterIPNone && (redacted(spec.ClusterIP) || slices.ContainsFunc(spec.ClusterIPs, redacted)) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		object.Spec.ExternalIPs = slices.DeleteFunc(object.Spec.ExternalIPs, redacted)
		object.Spec.LoadBalancerSourceRanges, object.Status.LoadBalancer = nil, corev1.LoadBalancerStatus{}
	}
	return object
}

func settleNamespace(object kube.Object, clusterScoped bool) {
	if clusterScoped {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
}

// dropImages takes out the nodes' lists of images, unless some pod can run only where its image already is.
func (c *completion) dropImages() {
	needed := false
	neverPulled := func(container corev1.Container) bool { return container.ImagePullPolicy == corev1.PullNever }
	c.eachPodSpec(func(_ kube.Object, spec *corev1.PodSpec) {
		needed = needed || slices.ContainsFunc(spec.Containers, neverPulled) || slices.ContainsFunc(spec.InitContainers, neverPulled)
	})
	if needed {
		return
	}
	for _, node := range all(c, kube.Nodes) {
		node.Status.Images = nil
	}
}

// redacted recognizes what a collector put in the place of an address.
func redacted(address string) bool {
	if address == "" {
		return false
	}
	_, err := netip.ParseAddr(address)
	return err != nil
}

func dropRedacted(spec *corev1.PodSpec) {
	spec.HostAliases = slices.DeleteFunc(spec.HostAliases, func(alias corev1.HostAlias) bool { return redacted(alias.IP) })
	if spec.DNSConfig != nil && slices.ContainsFunc(spec.DNSConfig.Nameservers, redacted) {
		spec.DNSConfig, spec.DNSPolicy = nil, corev1.DNSDefault
	}
}

func tidyPod(pod *corev1.Pod) {
	dropRedacted(&pod.Spec)
	dropToken(&pod.Spec)
	status := &pod.Status
	if redacted(status.PodIP) {
		status.PodIP, status.PodIPs = "", nil
	}
	if redacted(status.HostIP) {
		status.HostIP, status.HostIPs = "", nil
	}
	// A pod cannot be created with these.
	pod.Spec.EphemeralContainers, status.EphemeralContainerStatuses = nil, nil
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			containers[i].ContainerID, containers[i].ImageID, containers[i].VolumeMounts = "", "", nil
		}
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		constraint := &pod.Spec.TopologySpreadConstraints[i]
		dropMerged(&constraint.MatchLabelKeys, constraint.LabelSelector)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		tidyTerms(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		tidyTerms(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

// dropToken takes out the service account token that admission gave a pod,
// under a name that differs from pod to pod.
func dropToken(spec *corev1.PodSpec) {
	isToken := func(name string) bool { return strings.HasPrefix(name, "kube-api-access-") }
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool { return isToken(volume.Name) })
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = slices.DeleteFunc(containers[i].VolumeMounts, func(mount corev1.VolumeMount) bool { return isToken(mount.Name) })
		}
	}
}

func tidyTerms(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	tidyTerm := func(term *corev1.PodAffinityTerm) {
		dropMerged(&term.MatchLabelKeys, term.LabelSelector)
		dropMerged(&term.MismatchLabelKeys, term.LabelSelector)
	}
	for i := range required {
		tidyTerm(&required[i])
	}
	for i := range preferred {
		tidyTerm(&preferred[i].PodAffinityTerm)
	}
}

// dropMerged removes the label keys that a server has already merged into a
// selector. It refuses a new pod that has a key in both places.
func dropMerged(keys *[]string, selector *metav1.LabelSelector) {
	*keys = slices.DeleteFunc(*keys, func(key string) bool {
		return selector != nil && slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return e.Key == key })
	})
}
