package operators

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

const (
	elasticGroup = "elasticsearch.k8s.elastic.co"
	elasticName  = elasticGroup + "/cluster-name"
	// shardRecovery is how long health takes to be green once every node is back.
	shardRecovery = time.Minute
)

// eck allows one disruption while health is green, and else none. It does not answer a cordon.
var eck = &operator{
	name: "eck", selector: labelled(elasticName, ""), group: byLabel(elasticName),
	advice: "ECK allows an eviction only while Elasticsearch is green. Bring its health back, or give each index a replica that can be placed.",
	react: func(s *Stage, pods []*corev1.Pod) error {
		namespace, name := pods[0].Namespace, pods[0].Labels[elasticName]
		budget, owner := kube.Budgets.Get(s.view, namespace, name+"-es-default"), s.named(elasticGroup, "Elasticsearch", namespace, name)
		if budget == nil || budget.Spec.MinAvailable == nil || admin.Text(owner, "status", "health") != "green" {
			return nil // nothing here would make it green, or shows that it is
		}
		size := 0
		for _, set := range kube.StatefulSets.Select(s.view, namespace, labelled(elasticName, name)) {
			size += int(ptr.Deref(set.Spec.Replicas, 1))
		}
		needed := max(size, len(pods))
		if needed == 1 || len(pods) == needed && s.readyFor(pods, shardRecovery) {
			needed--
		}
		if budget.Spec.MinAvailable.IntValue() == needed {
			return nil
		}
		patch := map[string]any{"spec": map[string]int{"minAvailable": needed}}
		return admin.MergePatch(s.cluster, kube.Budgets.GroupKind, namespace, budget.Name, patch, "follows the health of Elasticsearch")
	},
}
