package importer

import (
	"encoding/json"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// admitted is what the pods of one workload show of admission.
type admitted struct {
	workload kube.Object
	added    admission.Additions
	// odd is set if its pods were not all given the same.
	odd bool
}

// repeatAdmission gives the new pods of a workload what all its pods in the
// snapshot have beyond their template.
func (im *importer) repeatAdmission() map[types.UID]*admission.Additions {
	var workloads []*admitted
	byUID := map[types.UID]*admitted{}
	origins := map[template]*corev1.PodTemplateSpec{}
	for _, pod := range kube.Pods.List(im.view, "") {
		owner, workload := im.ownersOf(pod)
		if owner == nil || kube.PodFinished(pod) {
			continue
		}
		origin, looked := origins[templateOf(pod)]
		if !looked {
			origin = im.originOf(pod, owner)
			origins[templateOf(pod)] = origin
		}
		if origin == nil {
			continue
		}
		added := admission.Between(&origin.Spec, &pod.Spec)
		if known := byUID[workload.GetUID()]; known != nil {
			known.odd = known.odd || !known.added.Equal(&added)
			continue
		}
		first := &admitted{workload: workload, added: added}
		workloads, byUID[workload.GetUID()] = append(workloads, first), first
	}
	repeated := map[types.UID]*admission.Additions{}
	for _, w := range workloads {
		subject := kube.KeyOf(w.workload).String()
		if parts := w.added.Parts(); w.odd {
			im.warn(invariants.NotModelled, subject, "admission changed its pods in different ways: new pods are placed by their template alone")
		} else if len(parts) > 0 {
			im.warn(invariants.Assumed, subject, fmt.Sprintf("new pods get what admission added to those in the dump: %s", strings.Join(parts, ", ")))
			repeated[w.workload.GetUID()] = &w.added
		}
	}
	if len(repeated) == 0 {
		return nil
	}
	im.cluster.MutatePods(func(pod *corev1.Pod) *corev1.Pod {
		if _, workload := im.ownersOf(pod); workload != nil && repeated[workload.GetUID()] != nil {
			return repeated[workload.GetUID()].To(pod)
		}
		return pod
	})
	return repeated
}

// ownersOf returns what made a pod, and the topmost workload. They are nil for a
// DaemonSet, whose own controller adds to its pods, and for what is not modelled.
func (im *importer) ownersOf(pod *corev1.Pod) (owner, workload kube.Object) {
	if owner = im.controllerOf(pod, kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind, kube.Jobs.GroupKind); owner == nil {
		return nil, nil
	}
	if deployment := im.controllerOf(owner, kube.Deployments.GroupKind); deployment != nil {
		return owner, deployment
	}
	return owner, owner
}

func (im *importer) controllerOf(object kube.Object, kinds ...schema.GroupKind) kube.Object {
	ref := metav1.GetControllerOfNoCopy(object)
	for _, kind := range kinds {
		if ref != nil && ref.Kind == kind.Kind {
			if owner := im.view.Get(kind, object.GetNamespace(), ref.Name); owner != nil && owner.GetUID() == ref.UID {
				return owner
			}
		}
	}
	return nil
}

// originOf returns the template that a pod was made from, or nil if that is not known.
func (im *importer) originOf(pod *corev1.Pod, owner kube.Object) *corev1.PodTemplateSpec {
	if unedited := im.input.Unedited[kube.KeyOf(owner)]; unedited != nil {
		owner = unedited
	}
	if set, ok := owner.(*appsv1.StatefulSet); ok {
		name, recorded := pod.Labels[appsv1.ControllerRevisionHashLabelKey], appsv1.StatefulSet{}
		revision := kube.ControllerRevisions.Get(im.view, pod.Namespace, name)
		if revision != nil && json.Unmarshal(revision.Data.Raw, &recorded) == nil && len(recorded.Spec.Template.Spec.Containers) > 0 {
			return &recorded.Spec.Template
		}
		if set.Status.UpdateRevision != "" && name != set.Status.UpdateRevision {
			return nil
		}
	}
	return kube.TemplateOf(owner)
}
