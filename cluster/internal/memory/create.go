package memory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

func (d *decider) create(r *backend.Request) ([]kube.Change, error) {
	next, err := decode(r.Served, r.Object)
	if err != nil {
		return nil, err
	}
	if err := d.checkNamespace(r, true); err != nil {
		return nil, err
	}
	if crd := d.definitionOf(r.Served); crd != nil && crd.GetDeletionTimestamp() != nil {
		return nil, forbidden(r, "create not allowed while custom resource definition is terminating")
	}
	if err := d.admit(r, next); err != nil {
		return nil, err
	}
	next.SetUID(r.UID)
	next.SetCreationTimestamp(r.Now)
	next.SetDeletionTimestamp(nil)
	next.SetDeletionGracePeriodSeconds(nil)
	if r.Served.Is(kinds.Generations) {
		next.SetGeneration(1)
	}
	// A node registers with its status.
	if r.Served.Is(kinds.Status) && r.Kind != kube.Nodes.GroupKind {
		if next, err = withoutStatus(r.Served, next); err != nil {
			return nil, err
		}
	}
	prepare(r, next)
	if err := d.validate(r, next, nil); err != nil {
		return nil, err
	}
	charges, err := d.admitValid(r, next)
	if err != nil {
		return nil, err
	}
	if next.GetResourceVersion() != "" {
		return nil, bareError("resourceVersion should not be set on objects to be created")
	}
	if r.Before != nil {
		err := apierrors.NewAlreadyExists(r.Served.GroupResource(), r.Name)
		if r.Before.GetDeletionTimestamp() != nil {
			err.ErrStatus.Message = "object is being deleted: " + err.ErrStatus.Message
		}
		return nil, err
	}
	if err := checkSize(next); err != nil {
		return nil, err
	}
	if err := d.allocate(next); err != nil {
		return nil, err
	}
	return append(charges, changed(r, next)...), nil
}

// withoutStatus gives an object the empty status of its kind.
func withoutStatus(kind *kinds.Kind, object kube.Object) (kube.Object, error) {
	if objects.CopyStatus(object, nil); !kind.Typed() && hasGoType(kind) {
		return decode(kind, object)
	}
	return object, nil
}

// prepare gives a new object what the server adds to its kind.
func prepare(r *backend.Request, object kube.Object) {
	switch object := object.(type) {
	case *corev1.Pod:
		preparePod(r, object)
	case *corev1.Namespace:
		object.Status.Phase = corev1.NamespaceActive
		if !slices.Contains(object.Spec.Finalizers, corev1.FinalizerKubernetes) {
			object.Spec.Finalizers = append(slices.Clip(object.Spec.Finalizers), corev1.FinalizerKubernetes)
		}
	case *corev1.PersistentVolumeClaim:
		object.Status.Phase = corev1.ClaimPending
	case *corev1.PersistentVolume:
		object.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: new(r.Now)}
	case *corev1.Service:
		prepareService(object, nil)
	case *appsv1.DaemonSet:
		countTemplates(object, nil)
	case *appsv1.StatefulSet:
		dropMaxUnavailable(object, nil)
	case *batchv1.Job:
		generateSelector(r, object)
	default:
		prepareLoose(r, object, nil)
	}
}

// restore takes an object as it is, in place of any of its name. It passed
// validation and admission where it came from.
func (d *decider) restore(r *backend.Request) ([]kube.Change, error) {
	next, err := decode(r.Served, r.Object)
	if err != nil {
		return nil, err
	}
	if next.GetUID() == "" {
		next.SetUID(r.UID)
	}
	if created := next.GetCreationTimestamp(); created.IsZero() {
		next.SetCreationTimestamp(r.Now)
	}
	if next.GetGeneration() == 0 && r.Served.Is(kinds.Generations) {
		next.SetGeneration(1)
	}
	switch next := next.(type) {
	case *corev1.Namespace:
		if next.DeletionTimestamp == nil {
			prepare(r, next)
		}
	case *corev1.Service:
		prepareService(next, nil)
	case *appsv1.DaemonSet:
		countTemplates(next, nil)
	case *batchv1.Job:
		if next.Spec.Selector == nil {
			generateSelector(r, next)
		}
	}
	if r.Kind == kube.CRDs {
		if problems := validateDefinition(next, nil); len(problems) > 0 {
			return nil, apierrors.NewInvalid(r.Kind, r.Name, problems)
		}
		establish(r, next, nil)
	}
	if err := d.allocate(next); err != nil {
		return nil, err
	}
	return changed(r, next), nil
}

func (d *decider) allocate(object kube.Object) error {
	if service, ok := object.(*corev1.Service); ok {
		return d.Addresses.Assign(service)
	}
	return nil
}

// countTemplates keeps the annotation in which the server counts a DaemonSet's templates.
func countTemplates(set, old *appsv1.DaemonSet) {
	const key = appsv1.DeprecatedTemplateGeneration
	count, _ := strconv.Atoi(cmp.Or(old, set).Annotations[key])
	if old != nil && !fieldpath.Same(&set.Spec.Template, &old.Spec.Template) {
		count++
	}
	if text := strconv.Itoa(max(count, 1)); set.Annotations[key] != text {
		set.Annotations = with(set.Annotations, key, text)
	}
}

// dropMaxUnavailable removes a field whose feature is off in 1.34, unless the set already has it.
func dropMaxUnavailable(set, old *appsv1.StatefulSet) {
	has := func(set *appsv1.StatefulSet) bool {
		return set != nil && set.Spec.UpdateStrategy.RollingUpdate != nil && set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable != nil
	}
	if strategy := &set.Spec.UpdateStrategy; has(set) && !has(old) {
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: strategy.RollingUpdate.Partition}
	}
}

func generateSelector(r *backend.Request, job *batchv1.Job) {
	if job.Spec.ManualSelector != nil && *job.Spec.ManualSelector {
		return
	}
	uid, template := string(job.UID), &job.Spec.Template
	for _, label := range [][2]string{
		{"job-name", job.Name}, {batchv1.JobNameLabel, job.Name}, {"controller-uid", uid}, {batchv1.ControllerUidLabel, uid},
	} {
		if _, set := template.Labels[label[0]]; !set {
			template.Labels = with(template.Labels, label[0], label[1])
		}
	}
	if len(r.Object.GetLabels()) == 0 {
		job.Labels = template.Labels
	}
	selector := ptr.Deref(job.Spec.Selector, metav1.LabelSelector{})
	if _, set := selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		selector.MatchLabels = with(selector.MatchLabels, batchv1.ControllerUidLabel, uid)
	}
	job.Spec.Selector = &selector
}

// with returns a copy of a map that has one more entry.
func with[M ~map[K]V, K comparable, V any](original M, key K, value V) M {
	copied := make(M, len(original)+1)
	maps.Copy(copied, original)
	copied[key] = value
	return copied
}
