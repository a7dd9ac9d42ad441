package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

const volumeProtection = "kubernetes.io/pv-protection"

func (c *controller) syncVolume(name string) error {
	volume := kube.Volumes.Get(c.env.View, "", name)
	if volume == nil {
		return nil
	}
	next := *volume
	switch {
	case volume.DeletionTimestamp == nil && !slices.Contains(volume.Finalizers, volumeProtection):
		next.Finalizers = append(slices.Clip(volume.Finalizers), volumeProtection)
		return send(c, kube.Update, &next, "protected while bound")
	case volume.DeletionTimestamp != nil && volume.Status.Phase != corev1.VolumeBound:
		if !slices.ContainsFunc(volume.Finalizers, storageFinalizer) {
			return nil
		}
		next.Finalizers = slices.DeleteFunc(slices.Clone(volume.Finalizers), storageFinalizer)
		return send(c, kube.Update, &next, "no claim is bound to it")
	}
	ref := volume.Spec.ClaimRef
	if ref == nil {
		return c.setPhase(volume, corev1.VolumeAvailable, "available")
	}
	// Data is at stake, so the view is not trusted to say that a claim is gone.
	claim, err := nodekit.Read(c.env, kube.Claims, ref.Namespace, ref.Name)
	switch {
	case control.IgnoreNotFound(err) != nil:
		return err
	case err != nil && ref.UID == "" && volume.Status.Phase != corev1.VolumeBound:
		return c.setPhase(volume, corev1.VolumeAvailable, "reserved for a claim to come")
	case err != nil || !volumehelpers.IsVolumeBoundToClaim(volume, claim):
		return c.release(volume, "its claim is gone")
	case claim.Spec.VolumeName == "":
		return nil
	case claim.Spec.VolumeName == name:
		return c.setPhase(volume, corev1.VolumeBound, "bound")
	case metav1.HasAnnotation(volume.ObjectMeta, volumehelpers.AnnDynamicallyProvisioned):
		return c.release(volume, "its claim took another volume")
	case metav1.HasAnnotation(volume.ObjectMeta, volumehelpers.AnnBoundByController):
		next.Spec.ClaimRef = nil
		return send(c, kube.Update, &next, "its claim took another volume")
	}
	return nil
}

// storageFinalizer includes those of the drivers that this controller stands in for.
func storageFinalizer(name string) bool {
	return name == volumeProtection || name == volumehelpers.PVDeletionProtectionFinalizer ||
		name == volumehelpers.PVDeletionInTreeProtectionFinalizer || strings.HasPrefix(name, "external-attacher/")
}

func (c *controller) release(volume *corev1.PersistentVolume, why string) error {
	if volume.Status.Phase != corev1.VolumeReleased && volume.Status.Phase != corev1.VolumeFailed {
		return c.setPhase(volume, corev1.VolumeReleased, why)
	}
	switch volume.Spec.PersistentVolumeReclaimPolicy {
	case corev1.PersistentVolumeReclaimDelete:
		return control.IgnoreNotFound(c.env.Delete(volume, metav1.DeleteOptions{}, why+", and its policy is Delete"))
	case corev1.PersistentVolumeReclaimRecycle:
		next := *volume
		next.Spec.ClaimRef = nil
		return send(c, kube.Update, &next, "recycled")
	}
	return nil
}

func (c *controller) setPhase(volume *corev1.PersistentVolume, phase corev1.PersistentVolumePhase, note string) error {
	if volume.Status.Phase == phase {
		return nil
	}
	next := *volume
	next.Status.Phase = phase
	_, err := control.Send(c.env, kube.UpdateStatus, &next, note)
	return err
}
