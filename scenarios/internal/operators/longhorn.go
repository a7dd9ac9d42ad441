package operators

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

const longhornGroup = "longhorn.io"

// longhorn deletes the budget of a node's instance manager once the node may go.
var longhorn = &operator{
	name: "longhorn", selector: labelled("longhorn.io/component", "instance-manager"), group: func(pod *corev1.Pod) string { return pod.Name },
	advice: "Longhorn keeps this budget while a volume is attached to the node, or while the node has a volume's last healthy replica. " +
		"Give that volume a replica on another node, or change the setting node-drain-policy. Do not remove the budget.",
	react: func(s *Stage, pods []*corev1.Pod) error {
		manager := pods[0]
		budget := kube.Budgets.Get(s.view, manager.Namespace, manager.Name)
		switch {
		case !s.leaving(manager) && kube.PodServing(manager):
			return s.restoreBudget(manager.Namespace, manager.Name, "its node is in use again")
		case s.leaving(manager) && budget != nil && !s.volumeAttached(manager) && s.policyAgrees(manager):
			return s.liftBudget(budget, "its node's volumes are detached, and the drain policy agrees")
		}
		return nil
	},
}

// volumeAttached follows the pods that use a volume. One that was attached with none stays so.
func (s *Stage) volumeAttached(manager *corev1.Pod) bool {
	for _, volume := range s.custom(longhornGroup, "Volume", manager.Namespace) {
		stored := kube.Volumes.Get(s.view, "", volume.GetName())
		if stored == nil && admin.Text(volume, "status", "state") == "attached" && admin.Text(volume, "status", "currentNodeID") == manager.Spec.NodeName {
			return true
		}
	}
	return slices.ContainsFunc(kube.PodsOn(s.view, manager.Spec.NodeName), func(pod *corev1.Pod) bool {
		return !kube.PodFinished(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(source corev1.Volume) bool {
			if source.PersistentVolumeClaim == nil {
				return false
			}
			claim := cmp.Or(kube.Claims.Get(s.view, pod.Namespace, source.PersistentVolumeClaim.ClaimName), &corev1.PersistentVolumeClaim{})
			volume := kube.Volumes.Get(s.view, "", claim.Spec.VolumeName)
			return volume != nil && volume.Spec.CSI != nil && volume.Spec.CSI.Driver == "driver.longhorn.io"
		})
	})
}

func (s *Stage) policyAgrees(manager *corev1.Pod) bool {
	policy := admin.Text(s.named(longhornGroup, "Setting", manager.Namespace, "node-drain-policy"), "value")
	replicas := s.custom(longhornGroup, "Replica", manager.Namespace)
	if policy == "" && len(replicas) == 0 {
		s.warnOnce(invariants.NotChecked, "Namespace/"+manager.Namespace,
			"Longhorn's settings and replicas are not in the dump, so no node is taken to hold a last replica: add settings,volumes,replicas of longhorn.io")
	}
	here := func(replica *unstructured.Unstructured) bool {
		return admin.Text(replica, "spec", "nodeID") == manager.Spec.NodeName
	}
	healthy := func(replica *unstructured.Unstructured) bool {
		return admin.Text(replica, "spec", "healthyAt") != "" && admin.Text(replica, "spec", "failedAt") == ""
	}
	last := slices.ContainsFunc(replicas, func(replica *unstructured.Unstructured) bool {
		if !here(replica) || !healthy(replica) || policy == "allow-if-replica-is-stopped" && admin.Text(replica, "status", "currentState") == "stopped" {
			return false
		}
		return !slices.ContainsFunc(replicas, func(other *unstructured.Unstructured) bool {
			return !here(other) && healthy(other) && admin.Text(other, "spec", "volumeName") == admin.Text(replica, "spec", "volumeName")
		})
	})
	room := slices.ContainsFunc(kube.Nodes.List(s.view, ""), func(node *corev1.Node) bool { return kube.NodeReady(node) && !invariants.Vacating(node) })
	switch policy {
	case "always-allow":
		return true
	case "block-for-eviction":
		return room || !slices.ContainsFunc(replicas, here)
	case "block-for-eviction-if-contains-last-replica":
		return room || !last
	}
	return !last
}

// ServesOneNode reports whether a workload is of use only to its node, and so is not missed while that is drained.
func ServesOneNode(workload sim.Key) bool {
	return workload.Group == longhornGroup && workload.Kind == "InstanceManager"
}
