// Package gaps finds what a cluster uses and upsim does not model. A gap that can
// have changed the answer makes the run inconclusive, and any other is a warning.
package gaps

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

// Finder looks for the features in use that the model leaves out.
type Finder struct {
	View kube.View
	// Additions has what admission gives the new pods of a workload from the dump.
	Additions map[types.UID]*admission.Additions
	// Operated reports whether a pod's operator is modelled.
	Operated func(*corev1.Pod) bool

	found []found
	known map[found]bool
	// renewed has the subjects that have got a new pod since the first look.
	renewed map[string]bool
	// generations are those of custom workloads at the last look.
	generations map[types.UID]int64
}

type found struct {
	subject string
	gap
	// certain is set if the gap touches the answer whatever happens.
	certain bool
}

func (f *Finder) add(subject string, gaps ...gap) {
	for _, g := range gaps {
		f.note(found{subject: subject, gap: g})
	}
}

func (f *Finder) note(one found) {
	if !f.known[one] {
		f.known[one], f.found = true, append(f.found, one)
	}
}

// Look notes the gaps that the cluster has now. Call it when the update begins, and at the end.
func (f *Finder) Look() {
	if f.known == nil {
		f.known, f.renewed, f.generations = map[found]bool{}, map[string]bool{}, map[types.UID]int64{}
		kube.Pods.Watch(f.View, func(old, pod *corev1.Pod) {
			if old == nil {
				f.renewed[f.subjectOf(pod)] = true
			}
		})
		f.lookAtTemplates()
	}
	for _, kind := range f.View.Kinds() {
		if kind == kube.Pods.GroupKind {
			f.lookAtPods()
			continue
		}
		for _, object := range f.View.List(kind, "") {
			if assumption := kindGaps[kind]; assumption != "" {
				f.add(kube.KeyOf(object).String(), gap{assumption: assumption})
			}
			f.lookAt(object)
		}
	}
}

// Report warns of all that was noted.
func (f *Finder) Report(warn invariants.Warn) {
	for _, one := range f.found {
		kind := invariants.NotModelled
		if one.assumption == selectsNothing {
			kind = invariants.BadInput
		}
		if one.certain || one.decisive && f.renewed[one.subject] {
			kind = invariants.NotChecked
		}
		warn(kind, one.subject, one.assumption)
	}
}

func (f *Finder) lookAt(object kube.Object) {
	var gaps []gap
	switch object := object.(type) {
	case *appsv1.StatefulSet:
		gaps = gapsIn(object.Spec.UpdateStrategy.RollingUpdate)
	case *batchv1.Job:
		gaps = gapsIn(&object.Spec)
	case *corev1.Node:
		gaps = gapsIn(&object.Spec)
	case *policyv1.PodDisruptionBudget:
		if f.selectsNothing(object) {
			gaps = []gap{{assumption: selectsNothing}}
		}
	case *unstructured.Unstructured:
		if kube.KindOf(object) == csiDrivers {
			driver, _ := convert.From[storagev1.CSIDriver](object) // the server decoded it as one
			gaps = gapsIn(&driver.Spec)
		}
		f.lookAtCustom(object)
	}
	if template := kube.TemplateOf(object); template != nil && !f.past(object) {
		gaps = slices.Concat(gaps, f.specGaps(object.GetNamespace(), &template.Spec), f.selectorGaps(object, &template.Spec))
	}
	if len(gaps) > 0 {
		f.add(f.subjectOf(object), gaps...)
	}
}

const selectsNothing = "it selects no pod, so it protects nothing: check its selector and its namespace"

func (f *Finder) selectsNothing(budget *policyv1.PodDisruptionBudget) bool {
	if len(kube.Pods.Select(f.View, budget.Namespace, budget.Spec.Selector)) > 0 {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(invariants.WorkloadKinds, invariants.PodMakingKinds), func(kind schema.GroupKind) bool {
		return slices.ContainsFunc(f.View.List(kind, budget.Namespace), func(workload kube.Object) bool {
			return kube.TemplateOf(workload) != nil && kube.Matches(budget.Spec.Selector, kube.TemplateOf(workload).Labels)
		})
	})
}

var csiDrivers = schema.GroupKind{Group: storagev1.GroupName, Kind: "CSIDriver"}

// past reports whether an object is a revision that makes no more pods, or one that its Deployment stands for.
func (f *Finder) past(object kube.Object) bool {
	set, ok := object.(*appsv1.ReplicaSet)
	owner := metav1.GetControllerOfNoCopy(object)
	return ok && (ptr.Deref(set.Spec.Replicas, 1) == 0 || owner != nil && owner.Kind == kube.Deployments.Kind)
}

// subjectOf names the topmost workload of an object.
func (f *Finder) subjectOf(object kube.Object) string {
	key, owner := kube.KeyOf(object), metav1.GetControllerOfNoCopy(object)
	switch pod, isPod := object.(*corev1.Pod); {
	case isPod:
		owner = cmp.Or(owner, standin.UnknownOwner(pod))
	case key.Kind != kube.ReplicaSets.Kind && key.Kind != kube.Jobs.Kind:
		owner = nil
	}
	if owner == nil {
		return key.String()
	}
	key.Kind, key.Name = owner.Kind, owner.Name
	parent := f.View.Get(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), key.Namespace, key.Name)
	if parent == nil || owner.Kind == object.GetObjectKind().GroupVersionKind().Kind {
		return key.String()
	}
	return f.subjectOf(parent)
}
