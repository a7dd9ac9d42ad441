package volumes

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

const claimProtection = "kubernetes.io/pvc-protection"

func (c *controller) syncClaim(name types.NamespacedName) error {
	claim := kube.Claims.Get(c.env.View, name.Namespace, name.Name)
	if claim == nil {
		return nil
	}
	protected := slices.Contains(claim.Finalizers, claimProtection)
	next := *claim
	switch {
	case claim.DeletionTimestamp != nil:
		if !protected || c.inUse(claim) {
			return nil
		}
		next.Finalizers = slices.DeleteFunc(slices.Clone(claim.Finalizers), func(name string) bool { return name == claimProtection })
		return send(c, kube.Update, &next, "no pod uses it")
	case !protected:
		next.Finalizers = append(slices.Clip(claim.Finalizers), claimProtection)
		updated, err := control.Send(c.env, kube.Update, &next, "protected while in use")
		if err != nil {
			return control.IgnoreNotFound(err)
		}
		claim = updated
	}
	if claim.Spec.VolumeName != "" {
		return c.syncNamedVolume(claim)
	}
	return c.findVolume(claim)
}

func send[T kube.Object](c *controller, verb kube.Verb, object T, note string) error {
	_, err := control.Send(c.env, verb, object, note)
	return control.IgnoreNotFound(err)
}

// inUse is true for finished pods too, but a pod cannot keep a claim that is
// waiting to go before it.
func (c *controller) inUse(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(c.users[control.NameOf(claim)], func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil || !kube.PodFinished(pod) || !metav1.IsControlledBy(claim, pod)
	})
}

// syncNamedVolume handles a claim that says which volume it has or wants.
func (c *controller) syncNamedVolume(claim *corev1.PersistentVolumeClaim) error {
	volume, err := nodekit.Read(c.env, kube.Volumes, "", claim.Spec.VolumeName)
	switch {
	case apierrors.IsNotFound(err) && claim.Status.Phase == corev1.ClaimBound:
		next := *claim
		next.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost}
		return send(c, kube.UpdateStatus, &next, "lost its volume "+claim.Spec.VolumeName)
	case err != nil || nodekit.Bound(claim):
		return control.IgnoreNotFound(err)
	case volumehelpers.IsVolumeBoundToClaim(volume, claim), volume.Spec.ClaimRef == nil && satisfies(volume, claim):
		return c.bind(volume, claim)
	}
	return nil
}

func satisfies(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return volume.DeletionTimestamp == nil &&
		volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
		volumehelpers.GetPersistentVolumeClass(volume) == volumehelpers.GetPersistentVolumeClaimClass(claim) &&
		!volumehelpers.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec) && volumehelpers.CheckAccessModes(claim, volume)
}

func (c *controller) findVolume(claim *corev1.PersistentVolumeClaim) error {
	if volume := c.volumesByClaim.Reserved(claim); volume != nil {
		return c.bind(volume, claim)
	}
	class := nodekit.ClassOf(c.env.View, claim)
	if !nodekit.WaitsForConsumer(class) {
		if free := c.volumesByClaim.Free(claim); len(free) > 0 {
			return c.bind(free[0], claim)
		}
	} else if !volumehelpers.IsDelayBindingProvisioning(claim) {
		return nil
	}
	if !volumehelpers.PersistentVolumeClaimHasClass(claim) {
		return c.assignDefaultClass(claim)
	}
	if nodekit.Provisions(class) {
		return c.provision(claim, class)
	}
	return nil
}

// assignDefaultClass serves a claim that was made before there was a default.
func (c *controller) assignDefaultClass(claim *corev1.PersistentVolumeClaim) error {
	var newest *storagev1.StorageClass
	for _, class := range kube.StorageClasses.List(c.env.View, "") {
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" &&
			(newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	if newest == nil {
		return nil
	}
	next := *claim
	next.Spec.StorageClassName = &newest.Name
	return send(c, kube.Update, &next, "takes the default class "+newest.Name)
}

// bind writes both sides of a binding. Whichever write fails, the next sync
// finds the same pair again.
func (c *controller) bind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) (err error) {
	note := "bound to claim " + claim.Namespace + "/" + claim.Name
	if ref := volume.Spec.ClaimRef; ref == nil || ref.UID != claim.UID {
		if volume, err = control.Send(c.env, kube.Update, nodekit.Reserve(volume, claim), note); err != nil {
			return err
		}
	}
	if err := c.setPhase(volume, corev1.VolumeBound, note); err != nil {
		return err
	}
	note = "bound to volume " + volume.Name
	if claim.Spec.VolumeName == "" || !metav1.HasAnnotation(claim.ObjectMeta, volumehelpers.AnnBindCompleted) {
		next := *claim
		next.Annotations = maps.Clone(claim.Annotations)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
		next.Spec.VolumeName = volume.Name
		if claim, err = control.Send(c.env, kube.Update, &next, note); err != nil {
			return control.IgnoreNotFound(err)
		}
	}
	next := *claim
	next.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	return send(c, kube.UpdateStatus, &next, note)
}

func (c *controller) createEphemeralClaims(name types.NamespacedName) error {
	pod := kube.Pods.Get(c.env.View, name.Namespace, name.Name)
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		claimName := ephemeral.VolumeClaimName(pod, volume)
		if existing := kube.Claims.Get(c.env.View, pod.Namespace, claimName); existing != nil {
			// That of an earlier pod of this name is about to be collected.
			if err := ephemeral.VolumeIsForPod(pod, existing); err != nil {
				return err
			}
			continue
		}
		template := volume.Ephemeral.VolumeClaimTemplate.DeepCopy()
		claim := &corev1.PersistentVolumeClaim{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Claims.Kind},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pod.Namespace, Name: claimName, Labels: template.Labels, Annotations: template.Annotations,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, pod.GroupVersionKind())},
			},
			Spec: template.Spec,
		}
		if err := send(c, kube.Create, claim, "ephemeral volume of pod "+pod.Name); err != nil {
			return err
		}
	}
	return nil
}
