package machines

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
)

// Template returns what a new node of the same pool would be like, without a
// name. It lacks what a person gave this one, and what its own update did.
func (m *Machines) Template(like *corev1.Node) *corev1.Node {
	info := like.Status.NodeInfo
	node := &corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}},
		Status: corev1.NodeStatus{
			Capacity: like.Status.Capacity, Allocatable: like.Status.Allocatable,
			NodeInfo: corev1.NodeSystemInfo{OperatingSystem: info.OperatingSystem, Architecture: info.Architecture},
		},
	}
	byHand := m.ByHand[like.Name]
	for label, value := range like.Labels { // any order
		if holdsName(like, label) {
			value = ownName
		}
		if !slices.Contains(byHand.Labels, label) {
			node.Labels[label] = value
		}
	}
	for _, annotation := range []string{clusterAPIMachine, clusterAPIOwner, openShiftMachine} {
		if value, has := like.Annotations[annotation]; has {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, annotation, value)
		}
	}
	for _, taint := range like.Spec.Taints {
		if !passing(taint) && !slices.Contains(byHand.Taints, taint.Key) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	return node
}

// ownName stands in a template for the name that the node will have.
const ownName = "(its name)"

// holdsName reports whether a label names the node, as those of local-disk drivers do.
func holdsName(node *corev1.Node, label string) bool {
	value := node.Labels[label]
	return value != "" && (value == node.Name || value == node.Labels[corev1.LabelHostname]) && !isZone(label) && !slices.Contains(groupLabels, label)
}

func named(template *corev1.Node, name string) *corev1.Node {
	node := template.DeepCopy()
	node.Name, node.Labels[corev1.LabelHostname] = name, name
	for label, value := range node.Labels { // any order
		if value == ownName {
			node.Labels[label] = name
		}
	}
	return node
}

// passingTaints are those that an update or an autoscaler puts on a node for a while.
var passingTaints = []string{
	"UpdateInProgress", karpenter.Disrupted.Key, "node.cluster.x-k8s.io/outdated-revision", "kops.k8s.io/scheduled-for-update",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
}

func passing(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || slices.Contains(passingTaints, taint.Key)
}

func isZone(label string) bool { return strings.HasSuffix(label, "/zone") }

// Zone is that of a node, or empty.
func Zone(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// InZone returns a template moved to a zone, by Kubernetes's label and by those of storage drivers.
func InZone(template *corev1.Node, zone string) *corev1.Node {
	if zone == Zone(template) {
		return template
	}
	moved := template.DeepCopy()
	for label, value := range moved.Labels { // any order
		if isZone(label) && value == Zone(template) {
			moved.Labels[label] = zone
		}
	}
	moved.Labels[corev1.LabelTopologyZone] = zone
	return moved
}

// HandSet is what a person put on a node.
type HandSet struct{ Labels, Taints []string }

// peoplesTools begin the names of the field managers that people use by hand.
var peoplesTools = []string{"kubectl", "k9s", "Mozilla", "node-fetch", "Lens", "headlamp"}

// SetByHand reads from a node's managed fields what only a person's tool has written.
func SetByHand(node *corev1.Node, entries []metav1.ManagedFieldsEntry) (set HandSet) {
	byHand := map[string]bool{}
	for _, entry := range entries {
		var fields struct {
			Metadata struct {
				Labels map[string]json.RawMessage `json:"f:labels"`
			} `json:"f:metadata"`
			Spec struct {
				Taints json.RawMessage `json:"f:taints"`
			} `json:"f:spec"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		person := entry.Manager == "oc" || slices.ContainsFunc(peoplesTools, func(tool string) bool { return strings.HasPrefix(entry.Manager, tool) })
		for field := range fields.Metadata.Labels { // any order
			label := strings.TrimPrefix(field, "f:")
			only, seen := byHand[label]
			byHand[label] = person && (only || !seen)
		}
		// The list has one owner, its last writer, so it does not show whose each taint is.
		if person && fields.Spec.Taints != nil {
			for _, taint := range node.Spec.Taints {
				if !passing(taint) && !strings.HasPrefix(taint.Key, RolePrefix) {
					set.Taints = append(set.Taints, taint.Key)
				}
			}
		}
	}
	for _, label := range slices.Sorted(maps.Keys(node.Labels)) {
		if byHand[label] && !slices.Contains(groupLabels, label) {
			set.Labels = append(set.Labels, label)
		}
	}
	return set
}

// LocalVolumes returns a pod's persistent volumes that are on its node's own disks.
func LocalVolumes(view kube.View, pod *corev1.Pod) (local []*corev1.PersistentVolume) {
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim == nil {
			continue
		}
		if claim := kube.Claims.Get(view, pod.Namespace, source.PersistentVolumeClaim.ClaimName); claim != nil {
			if volume := kube.Volumes.Get(view, "", claim.Spec.VolumeName); volume != nil && (volume.Spec.Local != nil || volume.Spec.HostPath != nil) {
				local = append(local, volume)
			}
		}
	}
	return local
}
