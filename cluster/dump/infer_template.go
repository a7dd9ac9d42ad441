package dump

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// controllerLabels are put on pods by their controllers, not by their templates.
var controllerLabels = []string{
	appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
	"pod-template-generation", batchv1.JobCompletionIndexAnnotation,
}

// ownerLabel lets an inferred workload select pods that have no label in common.
const ownerLabel = "upsim.invalid/owner"

// templateFrom takes the newest pod for the model, with the labels and
// annotations that all share, and undoes what admission and scheduling did to it.
func templateFrom(group *orphans[*corev1.Pod]) (corev1.PodTemplateSpec, *metav1.LabelSelector) {
	model := group.members[len(group.members)-1]
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: shared(group.members, (*corev1.Pod).GetLabels), Annotations: shared(group.members, (*corev1.Pod).GetAnnotations)},
		Spec:       *model.Spec.DeepCopy(),
	}
	if len(template.Labels) == 0 {
		template.Labels = map[string]string{ownerLabel: string(group.owner.UID)}
		for _, pod := range group.members {
			pod.Labels = maps.Clone(pod.Labels) // siblings share theirs
			metav1.SetMetaDataLabel(&pod.ObjectMeta, ownerLabel, string(group.owner.UID))
		}
	}
	spec := &template.Spec
	spec.NodeName, spec.Priority, spec.PreemptionPolicy, spec.Overhead = "", nil, nil, nil
	return template, &metav1.LabelSelector{MatchLabels: maps.Clone(template.Labels)}
}

func shared(pods []*corev1.Pod, entriesOf func(*corev1.Pod) map[string]string) map[string]string {
	common := maps.Clone(entriesOf(pods[0]))
	for _, pod := range pods {
		maps.DeleteFunc(common, func(key, value string) bool {
			own, has := entriesOf(pod)[key]
			return !has || own != value || slices.Contains(controllerLabels, key)
		})
	}
	return common
}

// pinnedTo returns the node that a DaemonSet made a pod for.
func pinnedTo(spec *corev1.PodSpec) string {
	if required := requiredNodes(spec); required != nil && len(required.NodeSelectorTerms) > 0 {
		for _, field := range required.NodeSelectorTerms[0].MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func requireNodes(spec *corev1.PodSpec, nodes *corev1.NodeSelector) {
	if requiredNodes(spec) == nil && nodes == nil {
		return
	}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nodes
}
