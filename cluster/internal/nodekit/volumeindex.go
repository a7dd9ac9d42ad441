package nodekit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/control"
)

// VolumeIndex files volumes under the claim that they are reserved for, and the
// free ones under the zero name. Each list has the smallest first.
type VolumeIndex map[types.NamespacedName][]*corev1.PersistentVolume

// ReservedFor returns the name of a volume's claim, which is zero if it is free.
func ReservedFor(volume *corev1.PersistentVolume) types.NamespacedName {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	}
	return types.NamespacedName{}
}

// Update takes in a change.
func (x VolumeIndex) Update(old, volume *corev1.PersistentVolume) {
	if old != nil {
		claim := ReservedFor(old)
		if at, found := slices.BinarySearchFunc(x[claim], old, compareVolumes); found {
			x[claim] = slices.Delete(x[claim], at, at+1)
		}
		if len(x[claim]) == 0 {
			delete(x, claim)
		}
	}
	if volume != nil {
		claim := ReservedFor(volume)
		at, _ := slices.BinarySearchFunc(x[claim], volume, compareVolumes)
		x[claim] = slices.Insert(x[claim], at, volume)
	}
}

func compareVolumes(a, b *corev1.PersistentVolume) int {
	return cmp.Or(a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
}

// Reserved returns the volume that waits for a claim, or nil.
func (x VolumeIndex) Reserved(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	for _, volume := range x[control.NameOf(claim)] {
		if suits(volume, claim) {
			return volume
		}
	}
	return nil
}

// Free returns the free volumes that would do for a claim on the right node.
func (x VolumeIndex) Free(claim *corev1.PersistentVolumeClaim) []*corev1.PersistentVolume {
	var volumes []*corev1.PersistentVolume
	for _, volume := range x[types.NamespacedName{}] {
		if suits(volume, claim) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func suits(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	found, err := volumehelpers.FindMatchingVolume(claim, []*corev1.PersistentVolume{volume}, nil, nil, false, true)
	return err == nil && found != nil && volumehelpers.CheckAccessModes(claim, volume)
}

// ClaimRef returns the reference by which a volume names its claim.
func ClaimRef(claim *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

// Reserve returns a copy of a volume that names a claim.
func Reserve(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	next := volume.DeepCopy()
	if next.Spec.ClaimRef == nil {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, volumehelpers.AnnBoundByController, "yes")
	}
	next.Spec.ClaimRef = ClaimRef(claim)
	return next
}
