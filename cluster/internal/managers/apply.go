package managers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/patches"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	status = "status"
	// beforeFirstApply is the manager that the server makes up for an object that has none.
	beforeFirstApply = "before-first-apply"
)

func subresourceOf(r *backend.Request) string {
	switch r.Verb {
	case kube.UpdateStatus, kube.PatchStatus:
		return status
	case kube.Finalize:
		return "finalize"
	}
	return r.Subresource
}

// apply merges a configuration into the stored object, and has the result
// decided as a create or an update.
func (t *Tracker) apply(r *backend.Request, decide Decide) ([]kube.Change, entries, error) {
	configuration := &unstructured.Unstructured{Object: map[string]any{}}
	if err := yaml.Unmarshal(r.Patch, &configuration.Object); err != nil {
		return nil, nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	if r.Before == nil && subresourceOf(r) != "" {
		return nil, nil, apierrors.NewNotFound(r.Served.GroupResource(), r.Name)
	}
	merged, owners, err := t.merge(r, configuration)
	if err != nil {
		return nil, nil, withStatus(err)
	}
	write := *r
	write.Patch, write.PatchType = nil, ""
	if write.Object, err = r.Served.Convert(merged); err != nil {
		return nil, nil, backend.Unexplained(err)
	}
	if err := identify(&write); err != nil {
		return nil, nil, err
	}
	switch {
	case r.Before == nil:
		write.Verb = kube.Create
		write.Object.SetResourceVersion("")
	case r.Verb == kube.PatchStatus:
		write.Verb = kube.UpdateStatus
	default:
		write.Verb = kube.Update
	}
	changes, err := decide(&write)
	r.Finalized = write.Finalized
	return changes, owners, err
}

func (t *Tracker) merge(r *backend.Request, configuration *unstructured.Unstructured) (*unstructured.Unstructured, entries, error) {
	manager, err := t.schemas.manager(r.Served, subresourceOf(r))
	if err != nil {
		return nil, nil, err
	}
	known := t.current(r.Before)
	live, err := managed(r.Served, r.Before, known)
	if err != nil {
		return nil, nil, err
	}
	// A dump may leave managers out. Then no conflict is made up with whoever they were.
	unknown := r.Before != nil && len(known) == 0 && !t.tracked[r.Before.GetUID()]
	result, err := manager.Apply(live, configuration, r.Manager, r.Force || unknown)
	if err != nil {
		return nil, nil, err
	}
	merged := objects.Shallow(result.(kube.Object)).(*unstructured.Unstructured)
	owners := slices.DeleteFunc(merged.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return unknown && entry.Manager == beforeFirstApply
	})
	merged.SetManagedFields(nil)
	return merged, restamp(owners, known, r.Now), nil
}

// withStatus gives the library's error the form and the order that a client gets.
func withStatus(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return backend.Unexplained(err)
	}
	if details := refusal.ErrStatus.Details; details != nil {
		slices.SortStableFunc(details.Causes, func(a, b metav1.StatusCause) int { return cmp.Compare(a.Message, b.Message) })
	}
	return refusal
}

// identify makes sure that a merged object is the one that its request is about.
func identify(r *backend.Request) error {
	switch object := r.Object; {
	case r.Before == nil && object.GetUID() != "":
		return apierrors.NewConflict(r.Served.GroupResource(), r.Name,
			fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", object.GetUID()))
	case r.Namespace != "" && cmp.Or(object.GetNamespace(), r.Namespace) != r.Namespace:
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	case object.GetName() != r.Name:
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", object.GetName(), r.Name))
	case r.Before != nil && object.GetUID() != r.Before.GetUID():
		return apierrors.NewInvalid(r.Kind, r.Name, apivalidation.ValidateImmutableField(object.GetUID(), r.Before.GetUID(), field.NewPath("metadata", "uid")))
	}
	r.Object.SetNamespace(r.Namespace)
	return nil
}

// update returns an object's managed fields after a write that is no apply. As
// on the server, a custom resource loses them if what was sent does not fit its schema.
func (t *Tracker) update(w submission, before kube.Object, known entries) entries {
	manager, err := t.schemas.manager(w.served, w.subresource)
	if err != nil {
		return known
	}
	body, sent, err := w.body()
	if err != nil {
		return known
	}
	// A client that sends back what it read does not know of the notes.
	if w.before != nil && len(sent) > 0 && sameOwners(sent, w.before.GetManagedFields()) {
		sent = nil
	}
	live, liveErr := managed(w.served, before, known)
	next, nextErr := managed(w.served, body, sent)
	if liveErr != nil || nextErr != nil {
		return known
	}
	if w.subresource == status { // it owns nothing there, and that is most of the object
		delete(live.Object, "spec")
		delete(next.Object, "spec")
	}
	result, err := manager.Update(live, next, w.manager)
	if err != nil && w.served.Custom() {
		return nil
	} else if err != nil {
		return known
	}
	return restamp(result.(kube.Object).GetManagedFields(), slices.Concat(known, sent), w.now)
}

// body is what a write asks its object to be, with defaults, and the managed fields in that.
func (w submission) body() (body kube.Object, sent entries, err error) {
	if body = w.object; body == nil {
		patched := &unstructured.Unstructured{}
		if patched.Object, err = patches.Apply(w.served, w.before, w.patchType, w.patch); err != nil {
			return nil, nil, err
		}
		if body, err = w.served.Convert(patched); err != nil {
			return nil, nil, err
		}
	}
	sent = body.GetManagedFields()
	if body, err = memory.Decode(w.served, body); err == nil {
		addConverted(body)
	}
	return body, sent, err
}

// addConverted sets what the server's conversion adds to a body, which the sender then owns.
func addConverted(body kube.Object) {
	switch body := body.(type) {
	case *appsv1.DaemonSet:
		if !metav1.HasAnnotation(body.ObjectMeta, appsv1.DeprecatedTemplateGeneration) {
			body.Annotations = maps.Clone(body.Annotations)
			metav1.SetMetaDataAnnotation(&body.ObjectMeta, appsv1.DeprecatedTemplateGeneration, "0")
		}
	case *corev1.Pod:
		if status := &body.Status; status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
			status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
		} else if len(status.PodIPs) > 0 {
			status.PodIP = status.PodIPs[0].IP
		}
	}
}

// managed returns a shallow, unstructured copy of an object that has those
// entries. Nil stands for an object that is yet to be made.
func managed(kind *kinds.Kind, object kube.Object, owners entries) (_ *unstructured.Unstructured, err error) {
	copied := &unstructured.Unstructured{}
	if object == nil {
		copied.Object, err = blank(kind)
	} else {
		object = objects.Shallow(object)
		object.SetManagedFields(nil)
		copied.Object, err = objects.Fields(object)
	}
	if err != nil {
		return nil, err
	}
	copied.SetGroupVersionKind(kind.GroupVersionKind)
	if len(owners) > 0 {
		copied.SetManagedFields(owners)
	}
	return copied, nil
}

// restamp replaces the times that the library took from the wall clock, and
// restores the server's order.
func restamp(owners, known entries, now metav1.Time) entries {
	for i, entry := range owners {
		if entry.Time != nil && !slices.ContainsFunc(known, func(old metav1.ManagedFieldsEntry) bool { return old.Time.Equal(entry.Time) }) {
			owners[i].Time = &now
		}
	}
	seconds := func(entry metav1.ManagedFieldsEntry) int64 {
		if entry.Time == nil {
			return 0
		}
		return entry.Time.Unix()
	}
	slices.SortFunc(owners, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(seconds(a), seconds(b)), cmp.Compare(a.Manager, b.Manager),
			cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Subresource, b.Subresource))
	})
	if len(owners) == 0 {
		return nil
	}
	return owners
}
