package memory

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/internal/fieldpath"
)

func (c *checker) accessModes(at *field.Path, modes []corev1.PersistentVolumeAccessMode) {
	c.require(len(modes) > 0, at)
	for _, mode := range modes {
		oneOf(c, at, mode, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
		c.forbid(mode == corev1.ReadWriteOncePod && len(modes) > 1, at, "may not use ReadWriteOncePod with other access modes")
	}
}

func (c *checker) claimSpec(at *field.Path, spec *corev1.PersistentVolumeClaimSpec) {
	c.accessModes(at.Child("accessModes"), spec.AccessModes)
	size := spec.Resources.Requests.Storage()
	c.check(size.Sign() > 0, at.Child("resources").Key("storage"), size.String(), "must be greater than zero")
	c.selector(at.Child("selector"), spec.Selector)
	optionalOneOf(c, at, "volumeMode", spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	if class := spec.StorageClassName; class != nil && *class != "" {
		c.reference(at.Child("storageClassName"), *class)
	}
}

func (c *checker) claimUpdate(claim, old *corev1.PersistentVolumeClaim) {
	spec, was := claim.Spec, old.Spec
	was.VolumeName = cmp.Or(was.VolumeName, spec.VolumeName)
	was.StorageClassName = cmp.Or(was.StorageClassName, spec.StorageClassName)
	if size := spec.Resources.Requests.Storage(); size.Cmp(*was.Resources.Requests.Storage()) < 0 {
		c.forbid(size.Cmp(*old.Status.Capacity.Storage()) <= 0, specPath.Child("resources", "requests", "storage"), "field can not be less than status.capacity")
	}
	if old.Status.Phase == corev1.ClaimBound {
		spec.Resources.Requests, spec.VolumeAttributesClassName = was.Resources.Requests, was.VolumeAttributesClassName
	}
	c.forbid(!fieldpath.Same(&spec, &was), specPath, "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims")
}

func (c *checker) persistentVolume(spec, old *corev1.PersistentVolumeSpec) {
	c.accessModes(specPath.Child("accessModes"), spec.AccessModes)
	c.require(spec.Capacity.Storage().Sign() > 0, specPath.Child("capacity"))
	c.check(choices(&spec.PersistentVolumeSource) == 1, specPath, field.OmitValueType{}, "must specify exactly one volume type")
	optionalOneOf(c, specPath, "volumeMode", spec.VolumeMode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
	oneOf(c, specPath.Child("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)
	c.require(spec.Local == nil || spec.NodeAffinity != nil, specPath.Child("nodeAffinity"))
	c.require(spec.CSI == nil || spec.CSI.Driver != "" && spec.CSI.VolumeHandle != "", specPath.Child("csi"))
	if spec.CSI != nil {
		c.reference(specPath.Child("csi", "driver"), strings.ToLower(spec.CSI.Driver))
	}
	c.forbid(!fieldpath.Same(&spec.PersistentVolumeSource, &old.PersistentVolumeSource), specPath.Child("persistentvolumesource"),
		"spec.persistentvolumesource is immutable after creation")
	unchanged(c, field.NewPath("volumeMode"), &spec.VolumeMode, &old.VolumeMode)
	if old.NodeAffinity != nil {
		unchanged(c, field.NewPath("nodeAffinity"), &spec.NodeAffinity, &old.NodeAffinity)
	}
}
