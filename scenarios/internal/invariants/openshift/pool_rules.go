package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
	"github.com/upsim/upsim/sim"
)

// poolRules holds when a pool starts on no node while it is paused or has no room,
// and calls no node drained while a pod that it evicted is still there.
func poolRules(c *invariants.Checker) {
	away := map[string]*corev1.Node{}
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
			problem = whyNotNow(c, node, away)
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
func whyNotNow(c *invariants.Checker, node *corev1.Node, unavailable map[string]*corev1.Node) string {
	all := c.View.List(poolKind, "")
	selectors := make([]*metav1.LabelSelector, len(all))
	for i, pool := range all {
		selectors[i] = selectorOf(pool)
	}
	// The control plane's pool has the first claim to a node, and the workers' the last. Between two others it has no pool.
	poolOf := func(node *corev1.Node) (owner kube.Object) {
		custom := 0
		for i, pool := range all {
			switch name := pool.GetName(); {
			case !kube.Matches(selectors[i], node.Labels):
			case name == api.MasterPool:
				return pool
			case name != api.WorkerPool:
				owner, custom = pool, custom+1
			case owner == nil:
				owner = pool
			}
		}
		if custom > 1 {
			return nil
		}
		return owner
	}
	pool := poolOf(node)
	if pool == nil {
		return ""
	} else if paused(pool) {
		return "was updated while pool " + pool.GetName() + " was paused"
	}
	counts := func(other *corev1.Node) bool {
		return poolOf(other) == pool && other.Labels[corev1.LabelOSStable] != string(corev1.Windows)
	}
	away := 0
	for _, other := range unavailable { // any order
		// A node that was surged for the update is not yet one of the pool's.
		surged := other.Annotations[machineconfig.CurrentConfig] == "" && other.CreationTimestamp.After(c.Kernel.Now().Add(c.Began.At-c.Now()))
		if !surged && counts(other) {
			away++
		}
	}
	limit := intstr.Parse(fmt.Sprint(cmp.Or(field(pool, "spec", "maxUnavailable"), any(1))))
	exceeds := func(size int) bool {
		most, err := intstr.GetScaledValueFromIntOrPercent(&limit, size, false)
		return err == nil && away > max(most, 1)
	}
	// To count a large pool for each of its nodes would be slow, so that waits until its own count speaks against it.
	if exceeds(number(pool, "status", "machineCount")) &&
		exceeds(len(slices.DeleteFunc(kube.Nodes.List(c.View, ""), func(other *corev1.Node) bool { return !counts(other) }))) {
		return fmt.Sprintf("was updated although that left %d nodes of pool %s unavailable, where maxUnavailable is %s", away, pool.GetName(), limit.String())
	}
	return ""
}
