package statefulset

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

func claimName(template *corev1.PersistentVolumeClaim, pod *corev1.Pod) string {
	return template.Name + "-" + pod.Name
}

// volumes returns a new pod's claims, then those of its own volumes that no claim replaces.
func (p *pass) volumes(pod *corev1.Pod) []corev1.Volume {
	var volumes []corev1.Volume
	for i := range p.set.Spec.VolumeClaimTemplates {
		template := &p.set.Spec.VolumeClaimTemplates[i]
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(template, pod)},
		}})
	}
	claimed := volumes
	for _, volume := range pod.Spec.Volumes {
		if !slices.ContainsFunc(claimed, func(other corev1.Volume) bool { return other.Name == volume.Name }) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (p *pass) createClaims(pod *corev1.Pod) error {
	for i := range p.set.Spec.VolumeClaimTemplates {
		if err := p.createClaim(&p.set.Spec.VolumeClaimTemplates[i], pod); err != nil {
			p.env.Event(p.set, "FailedCreate", "Error creating a claim of "+pod.Name+": "+err.Error())
			return err
		}
	}
	return nil
}

func (p *pass) createClaim(template *corev1.PersistentVolumeClaim, pod *corev1.Pod) error {
	name := claimName(template, pod)
	if claim := kube.Claims.Get(p.env.View, pod.Namespace, name); claim != nil {
		// A pod that exists already is not held up: the claim's end wakes the set.
		if pod.UID == "" && (claim.DeletionTimestamp != nil || slices.ContainsFunc(claim.OwnerReferences, namesPod(pod))) {
			return fmt.Errorf("pvc %s is being deleted", name)
		}
		return nil
	}
	labels := control.With(template.Labels)
	if p.set.Spec.Selector != nil {
		maps.Copy(labels, p.set.Spec.Selector.MatchLabels)
	}
	_, err := control.Send(p.env, kube.Create, &corev1.PersistentVolumeClaim{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Claims.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: name, Labels: labels, Annotations: template.Annotations,
			OwnerReferences: p.claimOwners(pod, false),
		},
		Spec: template.Spec,
	}, "for "+pod.Name)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func namesPod(pod *corev1.Pod) func(metav1.OwnerReference) bool {
	return func(ref metav1.OwnerReference) bool { return ref.Kind == kube.Pods.Kind && ref.Name == pod.Name }
}

// claimOwners says with whom the garbage collector is to delete a pod's claims.
func (p *pass) claimOwners(pod *corev1.Pod, condemned bool) []metav1.OwnerReference {
	const deletes = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	switch policy := p.set.Spec.PersistentVolumeClaimRetentionPolicy; {
	case policy != nil && condemned && policy.WhenScaled == deletes:
		return control.ControlledBy(pod)
	case policy != nil && policy.WhenDeleted == deletes:
		return control.ControlledBy(p.set)
	}
	return nil
}

// applyRetention keeps the owners of the claims as the retention policy has them.
func (p *pass) applyRetention() error {
	for t := range p.set.Spec.VolumeClaimTemplates {
		for i, pod := range slices.Concat(p.replicas, p.condemned) {
			if pod == nil {
				continue
			}
			claim := kube.Claims.Get(p.env.View, pod.Namespace, claimName(&p.set.Spec.VolumeClaimTemplates[t], pod))
			if claim == nil {
				continue
			}
			owners := slices.DeleteFunc(control.WithoutOwner(claim, p.set.UID), namesPod(pod))
			if !slices.ContainsFunc(owners, func(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }) {
				owners = append(owners, p.claimOwners(pod, i >= len(p.replicas))...)
			}
			if !control.SameOwners(owners, claim.OwnerReferences) {
				if _, err := control.SetOwners(p.env, claim, owners, "follows the retention policy"); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
