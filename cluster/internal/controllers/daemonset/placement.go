package daemonset

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
)

// fit is what a node allows a set.
type fit int

const (
	fitsNot fit = iota
	// mayStay is for a NoSchedule taint: a pod is kept, but none is created.
	mayStay
	fits
)

func (f *fleet) fit(node *corev1.Node) fit {
	if name := f.template.Spec.NodeName; name != "" && name != node.Name {
		return fitsNot
	}
	if selected, err := f.affinity.Match(node); err != nil || !selected {
		return fitsNot
	}
	result := fits
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		switch {
		case corehelpers.TolerationsTolerateTaint(klog.Logger{}, f.template.Spec.Tolerations, taint, false):
		case taint.Effect == corev1.TaintEffectNoExecute:
			return fitsNot
		case taint.Effect == corev1.TaintEffectNoSchedule:
			result = mayStay
		}
	}
	return result
}

// podTemplate adds the hash, and the tolerations that keep a daemon on a node in trouble.
func podTemplate(set *appsv1.DaemonSet, hash string) corev1.PodTemplateSpec {
	template := set.Spec.Template
	template.Labels = control.With(template.Labels, appsv1.DefaultDaemonSetUniqueLabelKey, hash)
	tolerations := slices.Clone(template.Spec.Tolerations)
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			added := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			if at := slices.IndexFunc(tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&added) }); at >= 0 {
				tolerations[at] = added
			} else {
				tolerations = append(tolerations, added)
			}
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if template.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	template.Spec.Tolerations = slices.Clip(tolerations)
	return template
}

// newPod returns a pod that the scheduler can put on that node alone.
func (f *fleet) newPod(node string) *corev1.Pod {
	pod := control.NewPod(f.set, &f.template)
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	nodeAffinity := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	nodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	affinity.NodeAffinity = &nodeAffinity
	pod.Spec.Affinity = &affinity
	return pod
}

// nodeOf returns the node that a pod is on or meant for, or "".
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
