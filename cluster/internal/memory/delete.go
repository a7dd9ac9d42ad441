package memory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

func (d *decider) delete(r *backend.Request) ([]kube.Change, error) {
	if problems := metavalidation.ValidateDeleteOptions(&r.DeleteOptions); len(problems) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "DeleteOptions"}, "", problems)
	}
	if r.Before == nil {
		return nil, notFound(r)
	}
	if r.Kind == kube.Namespaces.GroupKind &&
		(r.Name == metav1.NamespaceDefault || r.Name == metav1.NamespaceSystem || r.Name == metav1.NamespacePublic) {
		return nil, forbidden(r, "this namespace may not be deleted")
	}
	if r.Kind == kube.PriorityClasses.GroupKind && (r.Name == "system-node-critical" || r.Name == "system-cluster-critical") {
		return nil, forbidden(r, "this is a system priority class and cannot be deleted")
	}
	if err := checkPreconditions(r); err != nil {
		return nil, err
	}
	if err := d.policies.Check(d.review(r, nil)); err != nil {
		return nil, err
	}
	if r.Kind == kube.CRDs {
		return d.deleteDefinition(r), nil
	}
	next := terminate(r, r.Before)
	switch next {
	case nil:
		if err := checkRemoval(r); err != nil {
			return nil, err
		}
		return d.remove(r), nil
	case r.Before:
		return nil, nil
	}
	return changed(r, next), nil
}

func checkPreconditions(r *backend.Request) error {
	wanted := ptr.Deref(r.DeleteOptions.Preconditions, metav1.Preconditions{})
	if wanted.UID != nil && *wanted.UID != r.Before.GetUID() {
		return conflict(r, "the UID in the precondition (%s) does not match the UID in record (%s). "+
			"The object might have been deleted and then recreated", *wanted.UID, r.Before.GetUID())
	}
	if wanted.ResourceVersion != nil && *wanted.ResourceVersion != r.Before.GetResourceVersion() {
		return conflict(r, "the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s). "+
			"The object might have been modified", *wanted.ResourceVersion, r.Before.GetResourceVersion())
	}
	return nil
}

// checkRemoval copies a quirk of the server: it loses track of the resource
// version when a delete takes away the last finalizer, unless that delete also
// sets a grace period.
func checkRemoval(r *backend.Request) error {
	wanted, old := r.DeleteOptions.Preconditions, r.Before
	graceful := r.Kind == kube.Pods.GroupKind && ptr.Deref(old.GetDeletionGracePeriodSeconds(), 1) > 0
	if wanted == nil || wanted.ResourceVersion == nil || len(old.GetFinalizers()) == 0 || graceful {
		return nil
	}
	return conflict(r, "Precondition failed: ResourceVersion in precondition: , ResourceVersion in object meta: %s", old.GetResourceVersion())
}

// terminate returns what a delete leaves of an object: nil, the object itself,
// or a copy that is marked as deleted.
func terminate(r *backend.Request, old kube.Object) kube.Object {
	finalizers := propagationFinalizers(old, &r.DeleteOptions)
	if namespace, ok := old.(*corev1.Namespace); ok && (namespace.DeletionTimestamp == nil || len(namespace.Spec.Finalizers) > 0) {
		if namespace.DeletionTimestamp != nil {
			return old
		}
		next := *namespace
		next.DeletionTimestamp, next.Finalizers, next.Status.Phase = new(r.Now), finalizers, corev1.NamespaceTerminating
		return &next
	}
	var grace int64
	switch remaining := ptr.Deref(old.GetDeletionGracePeriodSeconds(), 0); {
	case old.GetDeletionTimestamp() == nil:
		if pod, ok := old.(*corev1.Pod); ok {
			grace = gracePeriod(pod, r.DeleteOptions.GracePeriodSeconds)
		}
	case remaining > 0:
		// A second delete can only bring the end forward.
		if grace = ptr.Deref(r.DeleteOptions.GracePeriodSeconds, remaining); grace < 0 {
			grace = 1
		}
		if grace >= remaining {
			return old
		}
	case len(finalizers) > 0 && old.GetDeletionGracePeriodSeconds() != nil && slices.Equal(finalizers, old.GetFinalizers()):
		return old
	}
	if grace == 0 && len(finalizers) == 0 {
		return nil
	}
	next := objects.Shallow(old)
	if old.GetDeletionTimestamp() == nil && old.GetGeneration() > 0 {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	deadline, grace := r.Deadline(old, grace)
	next.SetDeletionTimestamp(deadline)
	next.SetDeletionGracePeriodSeconds(&grace)
	next.SetFinalizers(finalizers)
	return next
}

func gracePeriod(pod *corev1.Pod, requested *int64) int64 {
	if pod.Spec.NodeName == "" || kube.PodFinished(pod) {
		return 0
	}
	grace := ptr.Deref(requested, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0))
	if grace < 0 {
		return 1
	}
	return grace
}

// propagationFinalizers returns an object's finalizers, with the one that
// tells the garbage collector what to do with its dependents.
func propagationFinalizers(object kube.Object, options *metav1.DeleteOptions) []string {
	finalizers, kind := object.GetFinalizers(), kube.KindOf(object)
	policy := ptr.Deref(options.PropagationPolicy, "")
	if orphan := options.OrphanDependents; orphan != nil { //nolint:staticcheck // Clients may still send it.
		if policy = metav1.DeletePropagationBackground; *orphan {
			policy = metav1.DeletePropagationOrphan
		}
	}
	var wanted string
	switch {
	case policy == metav1.DeletePropagationOrphan:
		wanted = metav1.FinalizerOrphanDependents
	case policy == metav1.DeletePropagationForeground:
		wanted = metav1.FinalizerDeleteDependents
	case policy != "":
	case slices.ContainsFunc(finalizers, propagates):
		return finalizers
	case kind == kube.Jobs.GroupKind || kind == schema.GroupKind{Kind: "ReplicationController"}:
		wanted = metav1.FinalizerOrphanDependents // their first versions did, and these keep to it
	}
	if wanted != "" && slices.Contains(finalizers, wanted) {
		return finalizers
	}
	finalizers = slices.DeleteFunc(slices.Clone(finalizers), propagates)
	if wanted != "" {
		finalizers = append(finalizers, wanted)
	}
	return finalizers
}

func propagates(finalizer string) bool {
	return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents
}
