package nodelifecycle

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// conditionTaints says which taint a node has while a condition has a status.
var conditionTaints = []struct {
	condition corev1.NodeConditionType
	status    corev1.ConditionStatus
	key       string
	effect    corev1.TaintEffect
}{
	{corev1.NodeReady, corev1.ConditionFalse, corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule},
	{corev1.NodeReady, corev1.ConditionFalse, corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute},
	{corev1.NodeReady, corev1.ConditionUnknown, corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule},
	{corev1.NodeReady, corev1.ConditionUnknown, corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute},
	{corev1.NodeMemoryPressure, corev1.ConditionTrue, corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule},
	{corev1.NodeDiskPressure, corev1.ConditionTrue, corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule},
	{corev1.NodePIDPressure, corev1.ConditionTrue, corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule},
	{corev1.NodeNetworkUnavailable, corev1.ConditionTrue, corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule},
}

// wantedTaints returns the taints that a node should have, which are its own
// slice if nothing is to change.
func wantedTaints(node *corev1.Node) []corev1.Taint {
	taints := node.Spec.Taints
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		at := slices.IndexFunc(taints, func(taint corev1.Taint) bool { return taint.Key == key && taint.Effect == effect })
		if wanted && at < 0 {
			taints = append(slices.Clip(taints), corev1.Taint{Key: key, Effect: effect})
		} else if !wanted && at >= 0 {
			taints = slices.Delete(slices.Clone(taints), at, at+1)
		}
	}
	set(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
	for _, rule := range conditionTaints {
		condition := nodekit.NodeCondition(node, rule.condition)
		// A node that has yet to report is as good as not ready, but evicts nothing.
		unreported := condition == nil && rule.key == corev1.TaintNodeNotReady && rule.effect == corev1.TaintEffectNoSchedule
		set(rule.key, rule.effect, unreported || condition != nil && condition.Status == rule.status)
	}
	return taints
}

func (c *controller) taint(node *corev1.Node) (*corev1.Node, error) {
	taints := wantedTaints(node)
	if nodekit.SameTaints(taints, node.Spec.Taints) {
		return node, nil
	}
	now := c.env.Now()
	var keys []string
	for i := range taints {
		if taint := &taints[i]; taint.Effect == corev1.TaintEffectNoExecute && taint.TimeAdded == nil {
			taint.TimeAdded = &now
		}
		keys = append(keys, taints[i].Key)
	}
	note := "no taints"
	if len(keys) > 0 {
		note = "taints: " + strings.Join(slices.Compact(keys), ", ")
	}
	next := *node
	next.Spec.Taints = taints
	return control.Send(c.env, kube.Update, &next, note)
}

func evictingTaints(node *corev1.Node) []*corev1.Taint {
	var taints []*corev1.Taint
	for i := range node.Spec.Taints {
		if node.Spec.Taints[i].Effect == corev1.TaintEffectNoExecute {
			taints = append(taints, &node.Spec.Taints[i])
		}
	}
	return taints
}
