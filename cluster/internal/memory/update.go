package memory

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

const modified = "the object has been modified; please apply your changes to the latest version and try again"

// update decides every verb that replaces part of an object with that of body.
func (d *decider) update(r *backend.Request, body kube.Object) ([]kube.Change, error) {
	if err := d.checkNamespace(r, false); err != nil {
		return nil, err
	}
	old := r.Before
	if old == nil {
		return d.updateMissing(r)
	}
	if err := checkIdentity(r, body); err != nil {
		return nil, err
	}
	read, err := d.reread(r)
	if err != nil {
		return nil, err
	}
	var next kube.Object
	var same bool
	var charges []kube.Change
	if r.Verb == kube.UpdateStatus || r.Verb == kube.PatchStatus {
		if next, same, err = d.replaceStatus(read, body); err == nil {
			err = d.policies.Check(d.review(read, next))
		}
	} else if next, same, err = d.replaceBody(read, body); err == nil {
		if charges, err = d.admitValid(read, next); err == nil && !same {
			err = cmp.Or(checkSize(next), d.allocate(next))
		}
	}
	switch {
	case err != nil:
		return nil, err
	case finalized(next, old):
		r.Finalized = next
		return d.remove(r), nil
	case same && read == r:
		return nil, nil
	}
	return append(charges, changed(r, next)...), nil
}

func (d *decider) updateMissing(r *backend.Request) ([]kube.Change, error) {
	if !r.Served.Is(kinds.CreateOnUpdate) {
		return nil, notFound(r)
	}
	if uid := r.Object.GetUID(); uid != "" {
		return nil, uidConflict(r, string(uid), "")
	}
	if r.Verb != kube.Update {
		return nil, notFound(r)
	}
	creation := *r
	creation.Object = objects.Shallow(r.Object)
	creation.Object.SetResourceVersion("")
	return d.create(&creation)
}

func uidConflict(r *backend.Request, wanted, stored string) error {
	return conflict(r, "Precondition failed: UID in precondition: %s, UID in object meta: %s", wanted, stored)
}

// checkIdentity refuses a body that was read from another object or an older state.
func checkIdentity(r *backend.Request, body kube.Object) error {
	// A patch has no precondition on the UID: validation refuses a change of it.
	if uid := body.GetUID(); r.Object != nil && uid != "" && uid != r.Before.GetUID() {
		return uidConflict(r, string(uid), string(r.Before.GetUID()))
	}
	switch version := body.GetResourceVersion(); {
	case version == "" && r.Served.Is(kinds.NeedsVersion):
		return apierrors.NewInvalid(schema.GroupKind{Group: r.Kind.Group, Kind: r.Served.Resource}, r.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update"),
		})
	case version != "" && version != r.Before.GetResourceVersion():
		return conflict(r, modified)
	}
	return nil
}

// keepSystemFields restores the metadata that a client cannot set.
func keepSystemFields(next, old kube.Object) {
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetGeneration(old.GetGeneration())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	if next.GetUID() == "" {
		next.SetUID(old.GetUID())
	}
	if deleted := old.GetDeletionTimestamp(); deleted != nil {
		next.SetDeletionTimestamp(deleted)
	}
	if next.GetDeletionGracePeriodSeconds() == nil {
		next.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
}

func (d *decider) replaceBody(r *backend.Request, body kube.Object) (next kube.Object, same bool, err error) {
	old := r.Before
	if next, err = decode(r.Served, body); err != nil {
		return nil, false, err
	}
	keepSystemFields(next, old)
	if r.Served.Is(kinds.Status) {
		objects.CopyStatus(next, old)
	}
	switch next := next.(type) {
	case *corev1.Pod:
		admitPodUpdate(next, old.(*corev1.Pod))
	case *corev1.Service:
		prepareService(next, old.(*corev1.Service))
		if err := checkNodePortsDiffer(&next.Spec); err != nil {
			return nil, false, err
		}
	case *appsv1.DaemonSet:
		countTemplates(next, old.(*appsv1.DaemonSet))
	case *appsv1.StatefulSet:
		dropMaxUnavailable(next, old.(*appsv1.StatefulSet))
	case *corev1.Namespace:
		if r.Verb != kube.Finalize {
			next.Spec = old.(*corev1.Namespace).Spec
		}
	default:
		prepareLoose(r, next, old)
	}
	sameBody := objects.SameBody(next, old)
	if sameBody && objects.SameMetadata(next, old) {
		return next, true, nil
	}
	// A CSIDriver is made with no generation, and counts its changes all the same.
	if (r.Served.Is(kinds.Generations) || r.Kind == schema.GroupKind{Group: storagev1.GroupName, Kind: "CSIDriver"}) && newGeneration(next, old, sameBody) {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	if sameBody && r.Kind != kube.Pods.GroupKind {
		return next, false, invalid(r, validateMetadata(r.Served, next, old))
	}
	return next, false, d.validate(r, next, old)
}

func newGeneration(next, old kube.Object, sameBody bool) bool {
	switch next := next.(type) {
	case *appsv1.Deployment:
		return !sameBody || !maps.Equal(next.Annotations, old.GetAnnotations())
	case *discoveryv1.EndpointSlice:
		return !sameBody || !maps.Equal(next.Labels, old.GetLabels())
	case *schedulingv1.PriorityClass:
		return false
	}
	return !sameBody
}

// replaceStatus is the hot path: it looks at the status and metadata only.
func (d *decider) replaceStatus(r *backend.Request, body kube.Object) (next kube.Object, same bool, err error) {
	old := r.Before
	if !r.Served.Typed() {
		if body, err = decodeStatus(r.Served, body, old); err != nil {
			return nil, false, err
		}
	}
	if next = body; !r.HandedOver || !r.Served.Typed() || !objects.CopiedForStatus(body, old) {
		next = objects.Shallow(old)
		objects.CopyStatus(next, body)
	}
	sameMetadata := !r.Served.Typed() || next == body || objects.SameMetadata(body, old)
	if !sameMetadata {
		takeMetadata(next, body, old)
		sameMetadata = objects.SameMetadata(next, old)
	}
	completeStatus(r, next, old)
	if sameMetadata && objects.SameStatus(next, old) {
		return next, true, nil
	}
	problems := validateStatus(r.Served, next, old)
	if !sameMetadata {
		problems = append(problems, validateMetadata(r.Served, next, old)...)
	}
	return next, false, invalid(r, problems)
}

// takeMetadata lets a status update change metadata, as it can on built-in kinds.
func takeMetadata(next, body, old kube.Object) {
	next.SetAnnotations(body.GetAnnotations())
	next.SetFinalizers(body.GetFinalizers())
	next.SetGenerateName(body.GetGenerateName())
	next.SetUID(cmp.Or(body.GetUID(), old.GetUID()))
	if _, deployment := old.(*appsv1.Deployment); !deployment {
		next.SetLabels(body.GetLabels())
	}
	if _, pod := old.(*corev1.Pod); !pod {
		next.SetOwnerReferences(body.GetOwnerReferences())
	}
	switch next := next.(type) {
	case *corev1.Namespace:
		next.Labels = with(next.Labels, corev1.LabelMetadataName, next.Name)
	case *appsv1.DaemonSet:
		countTemplates(next, old.(*appsv1.DaemonSet))
	case *batchv1.Job:
		if len(next.Labels) == 0 {
			next.Labels = next.Spec.Template.Labels
		}
	}
}

// completeStatus fills in what the server adds to a submitted status.
func completeStatus(r *backend.Request, next, old kube.Object) {
	switch next := next.(type) {
	case *corev1.Pod:
		completePodStatus(&next.Status, &old.(*corev1.Pod).Status)
	case *corev1.Node:
		if next.Status.Allocatable == nil {
			next.Status.Allocatable = next.Status.Capacity
		}
	case *corev1.Namespace:
		next.Status.Phase = cmp.Or(next.Status.Phase, corev1.NamespaceActive)
	case *corev1.PersistentVolumeClaim:
		next.Status.Phase = cmp.Or(next.Status.Phase, corev1.ClaimPending)
	case *corev1.PersistentVolume:
		status, before := &next.Status, &old.(*corev1.PersistentVolume).Status
		status.Phase = cmp.Or(status.Phase, corev1.VolumePending)
		if status.Phase == before.Phase {
			status.LastPhaseTransitionTime = cmp.Or(status.LastPhaseTransitionTime, before.LastPhaseTransitionTime)
		} else if status.LastPhaseTransitionTime == nil || status.LastPhaseTransitionTime.Equal(before.LastPhaseTransitionTime) {
			status.LastPhaseTransitionTime = new(r.Now)
		}
	}
}

// finalized reports whether an update takes away the last thing that kept a
// deleted object.
func finalized(next, old kube.Object) bool {
	if old.GetDeletionTimestamp() == nil || len(next.GetFinalizers()) > 0 {
		return false
	}
	if namespace, ok := next.(*corev1.Namespace); ok && len(namespace.Spec.Finalizers) > 0 {
		return false
	}
	grace := old.GetDeletionGracePeriodSeconds()
	return grace == nil || *grace == 0
}
