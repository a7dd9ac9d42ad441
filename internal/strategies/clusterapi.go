package strategies

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const clusterAPIDrainLabel = "cluster.x-k8s.io/drain"

// clusterAPI is the rolling update of a MachineDeployment.
var clusterAPI = &Strategy{
	name: "cluster-api", tool: "Cluster API", marker: "cluster.x-k8s.io/machine", together: true,
	surge: intstr.FromInt32(1), knobs: Knobs{Surge: true, Unavailable: true},
	setting: func(pool string, pace Pace) string {
		return fmt.Sprintf("in the MachineDeployment of %s, rollingUpdate: {maxSurge: %d, maxUnavailable: %d}", pool, pace.Surge, pace.Unavailable)
	},

	rounds: atRandom, spares: oneForEach,
	markAll: &mark{&corev1.Taint{Key: "node.cluster.x-k8s.io/outdated-revision", Effect: corev1.TaintEffectPreferNoSchedule}},
	retry:   always(20 * time.Second), untilEmpty: true, awaitsDetach: true,
	stays: func(pod *corev1.Pod) bool {
		return pod.Labels[clusterAPIDrainLabel] == "skip" || pod.Labels[clusterAPIDrainLabel] == "wait-completed"
	},
	finishes:   func(pod *corev1.Pod) bool { return pod.Labels[clusterAPIDrainLabel] == "wait-completed" },
	atDeadline: removeNode,
	patience:   "Let the pods leave sooner, or raise the machines' nodeDrainTimeout.",
}
