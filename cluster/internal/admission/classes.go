package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

var (
	runtimeClassKind = schema.GroupKind{Group: nodev1.GroupName, Kind: "RuntimeClass"}
	ingressClassKind = schema.GroupKind{Group: networkingv1.GroupName, Kind: "IngressClass"}
)

// ApplyRuntimeClass gives a new pod the overhead, node selector and tolerations of its class.
func (r Review) ApplyRuntimeClass(spec *corev1.PodSpec) error {
	if spec.RuntimeClassName == nil {
		return nil
	}
	stored := r.View.Get(runtimeClassKind, "", *spec.RuntimeClassName)
	if stored == nil {
		return r.forbid("pod rejected: RuntimeClass %q not found", *spec.RuntimeClassName)
	}
	class := typed[nodev1.RuntimeClass](stored)
	if class.Overhead != nil {
		if len(spec.Overhead) > 0 && !fieldpath.Same(&spec.Overhead, &class.Overhead.PodFixed) {
			return r.forbid("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
		}
		spec.Overhead = class.Overhead.PodFixed
	}
	scheduling := ptr.Deref(class.Scheduling, nodev1.Scheduling{})
	for _, key := range slices.Sorted(maps.Keys(scheduling.NodeSelector)) {
		if own, set := spec.NodeSelector[key]; set && own != scheduling.NodeSelector[key] {
			return r.forbid("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%[1]s] = %[3]s", key, scheduling.NodeSelector[key], own)
		}
	}
	if len(scheduling.NodeSelector) > 0 {
		maps.Copy(scheduling.NodeSelector, spec.NodeSelector)
		spec.NodeSelector = scheduling.NodeSelector
	}
	if class.Scheduling != nil {
		spec.Tolerations = withoutRedundant(slices.Concat(spec.Tolerations, scheduling.Tolerations))
	}
	return nil
}

// CheckOverhead refuses a new pod that has an overhead which its class does not give it.
func (r Review) CheckOverhead(spec *corev1.PodSpec) error {
	if len(spec.Overhead) == 0 {
		return nil
	}
	if class := r.View.Get(runtimeClassKind, "", ptr.Deref(spec.RuntimeClassName, "")); objects.Content(class)["overhead"] == nil {
		return r.forbid("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	}
	return nil
}

// withoutRedundant leaves out each toleration that another covers. Of equal ones the first stays.
func withoutRedundant(all []corev1.Toleration) (needed []corev1.Toleration) {
	for i, toleration := range all {
		covered := func(other corev1.Toleration) bool { return covers(other, toleration) }
		coveredByLater := func(other corev1.Toleration) bool { return covered(other) && !fieldpath.Same(&other, &toleration) }
		if !slices.ContainsFunc(needed, covered) && !slices.ContainsFunc(all[i+1:], coveredByLater) {
			needed = append(needed, toleration)
		}
	}
	return needed
}

func covers(wide, narrow corev1.Toleration) bool {
	exists := wide.Operator == corev1.TolerationOpExists
	shorter := wide.Effect == corev1.TaintEffectNoExecute && wide.TolerationSeconds != nil &&
		(narrow.TolerationSeconds == nil || *narrow.TolerationSeconds > *wide.TolerationSeconds)
	return fieldpath.Same(&wide, &narrow) || (wide.Key == narrow.Key || wide.Key == "" && exists) && (wide.Effect == "" || wide.Effect == narrow.Effect) &&
		!shorter && (exists || narrow.Operator == corev1.TolerationOpEqual && narrow.Value == wide.Value)
}

// DefaultIngressClass gives a new Ingress that names no class the newest default one.
func (r Review) DefaultIngressClass(ingress kube.Object) {
	spec := objects.Map(objects.Content(ingress), "spec")
	if _, annotated := ingress.GetAnnotations()["kubernetes.io/ingress.class"]; annotated || spec == nil || spec["ingressClassName"] != nil {
		return
	}
	var newest kube.Object
	for _, class := range r.View.List(ingressClassKind, "") {
		if class.GetAnnotations()[networkingv1.AnnotationIsDefaultIngressClass] == "true" &&
			(newest == nil || class.GetCreationTimestamp().After(newest.GetCreationTimestamp().Time)) {
			newest = class
		}
	}
	if newest != nil {
		spec["ingressClassName"] = newest.GetName()
	}
}
