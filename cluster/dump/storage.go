package dump

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

const (
	assumedDriver = "assumed.upsim.invalid"
	defaultClass  = "storageclass.kubernetes.io/is-default-class"
)

// lacksForReal reports whether an object that is absent is absent from the
// cluster too, because its kind was collected from a running one.
func lacksForReal[T kube.Object](c *completion, kind kube.Typed[T]) bool {
	return c.collected[kind.GroupKind] && len(c.byKind[kube.Pods.GroupKind]) > 0
}

// missingClaims returns the claims that are referred to and absent, each with
// the first object that needs it. A pod that has started shows that its claims exist.
func (c *completion) missingClaims() (names []types.NamespacedName, neededBy map[types.NamespacedName]kube.Object) {
	neededBy = map[types.NamespacedName]kube.Object{}
	c.eachPodSpec(func(object kube.Object, spec *corev1.PodSpec) {
		pod, isPod := object.(*corev1.Pod)
		placed := isPod && spec.NodeName != ""
		if isPod && kube.PodFinished(pod) || !placed && lacksForReal(c, kube.Claims) {
			return
		}
		for _, volume := range spec.Volumes {
			name := types.NamespacedName{Namespace: object.GetNamespace()}
			if volume.PersistentVolumeClaim != nil && !hasClaimTemplate(object, volume.Name) {
				name.Name = volume.PersistentVolumeClaim.ClaimName
			} else if volume.Ephemeral != nil && placed {
				name.Name = pod.Name + "-" + volume.Name
			}
			if name.Name != "" && neededBy[name] == nil && !c.has(kube.Claims.GroupKind, name.Namespace, name.Name) {
				names, neededBy[name] = append(names, name), object
			}
		}
	})
	return names, neededBy
}

// assumeClaims binds each missing claim to the volume that names it, or else
// leaves it to assumeVolumes to make one that every node can share.
func (c *completion) assumeClaims() {
	volumeFor := map[types.NamespacedName]*corev1.PersistentVolume{}
	for _, volume := range all(c, kube.Volumes) {
		if ref := volume.Spec.ClaimRef; ref != nil && volume.Status.Phase != corev1.VolumeReleased {
			volumeFor[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] = volume
		}
	}
	names, neededBy := c.missingClaims()
	for _, name := range names {
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: name.Namespace, Name: name.Name, UID: uidFor(keyOf(kube.Claims.GroupKind, name.Namespace, name.Name)),
				Annotations: map[string]string{volumehelpers.AnnBindCompleted: "yes"},
			},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, StorageClassName: new(""),
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			},
		}
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		if volume := volumeFor[name]; volume != nil {
			claim.UID = cmp.Or(volume.Spec.ClaimRef.UID, claim.UID)
			volume.Spec.ClaimRef.UID = claim.UID
			claim.Spec = corev1.PersistentVolumeClaimSpec{
				VolumeName: volume.Name, AccessModes: volume.Spec.AccessModes, VolumeMode: volume.Spec.VolumeMode,
				StorageClassName: new(volume.Spec.StorageClassName), Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
			}
		}
		if pod, ok := neededBy[name].(*corev1.Pod); ok && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.Ephemeral != nil && pod.Name+"-"+volume.Name == name.Name
		}) {
			claim.OwnerReferences = ownedBy(pod)
		}
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests}
		c.assume(kube.Claims.GroupKind, claim)
	}
}

func (c *completion) lacksVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && claim.Status.Phase != corev1.ClaimLost && !c.has(kube.Volumes.GroupKind, "", claim.Spec.VolumeName)
}

func (c *completion) assumeVolumes() {
	for _, claim := range all(c, kube.Claims) {
		if !c.lacksVolume(claim) {
			continue
		}
		c.assume(kube.Volumes.GroupKind, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
			Spec: corev1.PersistentVolumeSpec{
				Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				StorageClassName:       volumehelpers.GetPersistentVolumeClaimClass(claim),
				ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: kube.Claims.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: assumedDriver, VolumeHandle: claim.Spec.VolumeName}},
			},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		})
	}
}

// assumeStorageClasses adds the classes that claims name, and a default one if
// a claim is yet to be made without a class. A dump with no nodes gets the
// default cluster's.
func (c *completion) assumeStorageClasses() {
	if lacksForReal(c, kube.StorageClasses) {
		return
	}
	needsDefault := false
	need := func(claim *corev1.PersistentVolumeClaim) {
		name := volumehelpers.GetPersistentVolumeClaimClass(claim)
		needsDefault = needsDefault || name == "" && claim.Spec.StorageClassName == nil && claim.Spec.VolumeName == "" && claim.ResourceVersion == ""
		if name != "" && !c.has(kube.StorageClasses.GroupKind, "", name) {
			c.assume(kube.StorageClasses.GroupKind, storageClass(name))
		}
	}
	for _, claim := range all(c, kube.Claims) {
		need(claim)
	}
	for _, set := range all(c, kube.StatefulSets) {
		for i := range set.Spec.VolumeClaimTemplates {
			need(&set.Spec.VolumeClaimTemplates[i])
		}
	}
	c.eachPodSpec(func(_ kube.Object, spec *corev1.PodSpec) {
		for _, volume := range spec.Volumes {
			if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
				need(&corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec})
			}
		}
	})
	if class := storageClass("assumed-default"); needsDefault && len(c.byKind[kube.Nodes.GroupKind]) > 0 && !c.collected[kube.StorageClasses.GroupKind] && !c.has(kube.StorageClasses.GroupKind, "", class.Name) {
		class.Annotations = map[string]string{defaultClass: "true"}
		c.assume(kube.StorageClasses.GroupKind, class)
	}
}

func storageClass(name string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: assumedDriver, VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}
