package nodekit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/kube"
)

// ClaimNames returns the claims that a pod mounts, ephemeral ones included.
func ClaimNames(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		volume, name := &pod.Spec.Volumes[i], ""
		switch {
		case volume.PersistentVolumeClaim != nil:
			name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(pod, volume)
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Bound reports whether a claim has its volume.
func Bound(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.Spec.VolumeName != "" && claim.Status.Phase == corev1.ClaimBound
}

// VolumeOf returns the volume that a claim is bound to, or nil.
func VolumeOf(view kube.View, namespace, claimName string) *corev1.PersistentVolume {
	if claim := kube.Claims.Get(view, namespace, claimName); Bound(claim) {
		return kube.Volumes.Get(view, "", claim.Spec.VolumeName)
	}
	return nil
}

// ClassOf returns a claim's storage class, or nil.
func ClassOf(view kube.View, claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return kube.StorageClasses.Get(view, "", volumehelpers.GetPersistentVolumeClaimClass(claim))
}

// WaitsForConsumer reports whether a class leaves binding to the scheduler.
func WaitsForConsumer(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// Provisions reports whether a class makes volumes on demand.
func Provisions(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != "" && class.Provisioner != volumehelpers.NotSupportedProvisioner
}

// TopologyAllows reports whether a class can make a volume for a node.
func TopologyAllows(class *storagev1.StorageClass, node *corev1.Node) bool {
	return len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(required corev1.TopologySelectorLabelRequirement) bool {
			value, labelled := node.Labels[required.Key]
			return !labelled || !slices.Contains(required.Values, value)
		})
	})
}

// attachmentPrefix tells our entries in a node's status from those that a real
// cluster left there.
const attachmentPrefix = "upsim/volume/"

// Attachment is what a node's status calls a volume.
func Attachment(volume string) corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName(attachmentPrefix + volume)
}

// AttachedVolume is the inverse of [Attachment].
func AttachedVolume(attachment corev1.UniqueVolumeName) (volume string, ours bool) {
	return strings.CutPrefix(string(attachment), attachmentPrefix)
}

// Attached reports whether a node's status lists a volume as attached.
func Attached(node *corev1.Node, volume string) bool {
	return slices.ContainsFunc(node.Status.VolumesAttached, func(attached corev1.AttachedVolume) bool {
		name, ours := AttachedVolume(attached.Name)
		return ours && name == volume
	})
}
