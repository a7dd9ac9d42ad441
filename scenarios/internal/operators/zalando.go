package operators

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const spiloRole = "spilo-role"

// zalando moves a primary off a node that is cordoned and lacks the readiness
// label. Patroni, in the pods, gives out the roles.
var zalando = &operator{
	name: "zalando-postgres", selector: labelled("application", "spilo"), group: byLabel("cluster-name"), returns: standin.Anywhere,
	advice: "Zalando's operator moves a primary only off a cordoned node that lacks its node_readiness_label, and only to a ready replica. " +
		"Set that label in the operator's configuration, or switch over by hand before the drain.",
	react: func(s *Stage, pods []*corev1.Pod) error {
		primary := primaryOf(pods, spiloRole, "master")
		if primary == nil {
			return nil
		}
		if s.decommissioned(primary) {
			if len(pods) == 1 {
				return s.remove(primary, "the only instance is moved off its node")
			}
			if at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return kube.PodServing(pod) && !s.decommissioned(pod) }); at >= 0 {
				primary = pods[at]
			}
		}
		return s.assignRoles(pods, primary, spiloRole, "master")
	},
}

func (s *Stage) decommissioned(pod *corev1.Pod) bool {
	node := kube.Nodes.Get(s.view, "", pod.Spec.NodeName)
	return node != nil && node.Spec.Unschedulable && !kube.Matches(&metav1.LabelSelector{MatchLabels: s.readinessLabel()}, node.Labels)
}

// readinessLabel is in an OperatorConfiguration, or else in the operator's ConfigMap.
func (s *Stage) readinessLabel() map[string]string {
	for _, configuration := range s.custom("acid.zalan.do", "OperatorConfiguration", "") {
		wanted, _, _ := unstructured.NestedStringMap(configuration.Object, "configuration", "kubernetes", "node_readiness_label")
		return wanted
	}
	for _, configuration := range kube.ConfigMaps.List(s.view, "") {
		if key, value, set := strings.Cut(configuration.Data["node_readiness_label"], ":"); set {
			return map[string]string{key: value}
		}
	}
	return nil
}
