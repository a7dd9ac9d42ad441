package faults

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

// The faults of pods.
var (
	SlowPod       = define("slow-pod", podFault(cluster.PodSlowStart, "delay"))
	NeverReadyPod = define("never-ready-pod", podFault(cluster.PodNeverReady))
	CrashingPod   = define("crashing-pod", podFault(cluster.PodCrashes))
	FailedPull    = define("failed-pull", podFault(cluster.PodCannotPull))
)

func podFault(effect cluster.PodEffect, needs ...string) record {
	return record{
		fields: append([]string{"namespace", "labels", "image"}, needs...), needs: needs,
		reaches: func(f Fault, scope Scope) bool {
			return f.stalls() && slices.ContainsFunc(scope.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && f.strikes(pod) })
		},
		inject: func(t Targets, f Fault) (func(), error) {
			return t.Cluster.InjectPodFault(cluster.PodFault{Matches: f.strikes, Effect: effect, Delay: time.Duration(f.Delay)}), nil
		},
	}
}

func (f Fault) strikes(pod *corev1.Pod) bool {
	usesImage := func(container corev1.Container) bool { return f.Image == "" || f.Image == container.Image }
	return (f.Namespace == "" || f.Namespace == pod.Namespace) && kube.Matches(&metav1.LabelSelector{MatchLabels: f.Labels}, pod.Labels) &&
		(slices.ContainsFunc(pod.Spec.Containers, usesImage) || slices.ContainsFunc(pod.Spec.InitContainers, usesImage))
}
