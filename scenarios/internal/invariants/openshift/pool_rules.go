package openshift

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
	"github.com/upsim/upsim/sim"
)

// poolRules holds when a pool starts on no node while it is paused or has no room,
// and calls no node drained while a pod that it evicted is still there.
func poolRules(c *invariants.Checker) {
	members, away := followPools(c.View), map[string]*corev1.Node{}
	follow := func(old, node *corev1.Node) {
		if node != nil && (machineconfig.Updating(node) && !machineconfig.Degraded(node) || node.Spec.Unschedulable || !kube.NodeReady(node)) {
			away[node.Name] = node
		} else {
			delete(away, cmp.Or(node, old).Name)
		}
	}
	for _, node := range kube.Nodes.List(c.View, "") {
		follow(nil, node)
	}
	kube.Nodes.Watch(c.View, follow)
	c.OnRequest(func(exchange kube.Exchange) {
		old, isNode := exchange.Before.(*corev1.Node)
		if !isNode || len(exchange.Changes) == 0 || !c.ByUpdater(exchange.Event) {
			return
		}
		node := kube.Nodes.Get(c.View, "", old.Name)
		var problem string
		switch {
		case node == nil:
		case machineconfig.Updating(node) && !machineconfig.Updating(old):
			c.Checked(node.Name)
			problem = whyNotNow(c, members, node, away)
		case node.Annotations[machineconfig.AppliedDrain] != old.Annotations[machineconfig.AppliedDrain] && strings.HasPrefix(node.Annotations[machineconfig.AppliedDrain], "drain-"):
			for _, eviction := range c.Nodes.State(node.Name).Evictions {
				if pod := kube.Pods.Get(c.View, eviction.Pod.Namespace, eviction.Pod.Name); pod != nil && pod.UID == eviction.Pod.UID && pod.DeletionTimestamp != nil {
					problem = "was called drained while pod " + pod.Name + " was still terminating"
				}
			}
		}
		if problem != "" && !c.Disturbed(c.Now()-invariants.Staleness, faults.Lags) {
			c.Report(invariants.Finding{
				Subject: kube.KeyOf(node).String(), Node: node.Name, Message: problem, Causes: []sim.EventID{exchange.Event.ID},
				Advice: "A pool must honour paused, count every cordoned or unready node against maxUnavailable, and wait for evicted pods to go.",
			})
		}
	})
}

// whyNotNow says why a node's pool should not have started on it, if so.
func whyNotNow(c *invariants.Checker, members *poolMembers, node *corev1.Node, unavailable map[string]*corev1.Node) string {
	name := members.poolOf(node)
	pool := c.View.Get(poolKind, "", name)
	if pool == nil {
		return ""
	} else if paused(pool) {
		return "was updated while pool " + name + " was paused"
	}
	limit := intstr.Parse(fmt.Sprint(cmp.Or(field(pool, "spec", "maxUnavailable"), any(1))))
	most, err := intstr.GetScaledValueFromIntOrPercent(&limit, members.sizes[name], false)
	if most = max(most, 1); err != nil || len(unavailable) <= most {
		return ""
	}
	away := 0
	for _, other := range unavailable { // any order
		// A node that was surged for the update is not yet one of the pool's.
		surged := other.Annotations[machineconfig.CurrentConfig] == "" && other.CreationTimestamp.After(c.Kernel.Now().Add(c.Began.At-c.Now()))
		if !surged && members.countedIn(other) == name {
			away++
		}
	}
	if away > most {
		return fmt.Sprintf("was updated although that left %d nodes of pool %s unavailable, where maxUnavailable is %s", away, name, limit.String())
	}
	return ""
}
