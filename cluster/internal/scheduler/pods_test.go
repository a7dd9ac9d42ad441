package scheduler_test

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
)

const (
	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
)

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}, PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	return pod.Spec.Affinity
}

func term(app, key string, changes ...func(*corev1.PodAffinityTerm)) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{LabelSelector: rig.OfApp(app), TopologyKey: key}
	for _, change := range changes {
		change(&term)
	}
	return term
}

func near(app, key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		terms := &affinityOf(pod).PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, term(app, key))
	}
}

func avoids(app, key string, changes ...func(*corev1.PodAffinityTerm)) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		affinityOf(pod).PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = []corev1.PodAffinityTerm{term(app, key, changes...)}
	}
}

func dislikes(app string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		affinityOf(pod).PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term(app, host)}}
	}
}

func spreads(app, key string, changes ...func(*corev1.TopologySpreadConstraint)) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		constraint := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: rig.OfApp(app)}
		for _, change := range changes {
			change(&constraint)
		}
		rig.App(app)(pod)
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}

func softly(constraint *corev1.TopologySpreadConstraint) {
	constraint.WhenUnsatisfiable = corev1.ScheduleAnyway
}

func inZone(name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{zone: name} }
}

// pinnedTo is how a DaemonSet places its pods.
func pinnedTo(node string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		affinityOf(pod).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}
	}
}

func hostPort(protocol corev1.Protocol) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80, Protocol: protocol}}
	}
}

func critical(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" }

func labelled(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value) }
}
