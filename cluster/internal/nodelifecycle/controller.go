// Package nodelifecycle is the control plane's side of a node in trouble. It
// notices silence, turns conditions into taints, marks the node's pods unready,
// deletes those that do not tolerate its taints, and collects the pods of nodes
// that are gone.
package nodelifecycle

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	monitorGrace = 50 * time.Second
	startupGrace = time.Minute
	// quarantine is how long a node must be missing before its pods are collected.
	quarantine = 40 * time.Second
)

type controller struct {
	env   *control.Env
	queue *control.Queue[string]
	// troubled has the nodes for which a clock is running. Like those of the
	// real controller, the clocks start again when it restarts.
	troubled map[string]*trouble
}

type trouble struct {
	silent, missing clock
	// podsMarked is set once this period of unreadiness was passed on to the pods.
	podsMarked bool
	tainted    map[types.UID]time.Duration
}

// clock measures how long something has been so.
type clock struct {
	running bool
	since   time.Duration
}

// left returns how much of limit remains, and starts the clock if need be.
func (c *clock) left(now, limit time.Duration) time.Duration {
	if !c.running {
		*c = clock{running: true, since: now}
	}
	return c.since + limit - now
}

// Start runs the node controller.
func Start(env *control.Env) {
	c := &controller{env: env, troubled: map[string]*trouble{}}
	c.queue = control.NewQueue(env.Actor, c.sync)
	nodekit.Follow(env.View, kube.Nodes, c.nodeChanged)
	nodekit.Follow(env.View, kube.Pods, c.podChanged)
}

func (c *controller) nodeChanged(old, node *corev1.Node) {
	if node == nil {
		delete(c.troubled, old.Name)
		c.queue.Add(old.Name)
		return
	}
	known := c.troubled[node.Name]
	if known != nil && kube.NodeReady(node) && nodekit.NodeCondition(node, nodekit.Silent) == nil {
		known.silent, known.podsMarked = clock{}, false
	}
	if known != nil || inTrouble(node) || !nodekit.SameTaints(node.Spec.Taints, wantedTaints(node)) {
		c.queue.Add(node.Name)
	}
}

func (c *controller) podChanged(old, pod *corev1.Pod) {
	if pod == nil || pod.Spec.NodeName == "" {
		return
	}
	if old != nil && old.Spec.NodeName != "" && old.Generation == pod.Generation && (old.DeletionTimestamp == nil) == (pod.DeletionTimestamp == nil) {
		return
	}
	if node := kube.Nodes.Get(c.env.View, "", pod.Spec.NodeName); node == nil || inTrouble(node) {
		c.queue.Add(pod.Spec.NodeName)
	}
}

func inTrouble(node *corev1.Node) bool {
	return !kube.NodeReady(node) || nodekit.NodeCondition(node, nodekit.Silent) != nil || len(evictingTaints(node)) > 0
}

func (c *controller) sync(name string) error {
	known := c.troubled[name]
	if known == nil {
		known = &trouble{}
		c.troubled[name] = known
	}
	node := kube.Nodes.Get(c.env.View, "", name)
	if node == nil {
		return c.collectOrphans(name, known)
	}
	known.missing = clock{}
	node, err := c.noticeSilence(node, known)
	if err != nil {
		return err
	}
	if node, err = c.taint(node); err != nil {
		return err
	}
	if !inTrouble(node) {
		delete(c.troubled, name)
		return nil
	}
	pods := kube.PodsOn(c.env.View, name)
	return errors.Join(c.markPods(node, pods, known), c.evict(node, pods, known))
}

func (c *controller) noticeSilence(node *corev1.Node, known *trouble) (*corev1.Node, error) {
	ready := nodekit.NodeCondition(node, corev1.NodeReady)
	unknown := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown", Message: "Kubelet stopped posting node status.",
	}
	grace := monitorGrace
	switch {
	case ready == nil:
		grace, unknown.Reason, unknown.Message = startupGrace, "NodeStatusNeverUpdated", "Kubelet never posted node status."
	case ready.Status == corev1.ConditionUnknown || nodekit.NodeCondition(node, nodekit.Silent) == nil:
		return node, nil
	}
	if left := known.silent.left(c.env.Kernel().Elapsed(), grace); left > 0 {
		c.queue.AddAfter(node.Name, left)
		return node, nil
	}
	return control.Send(c.env, kube.UpdateStatus, nodekit.WithNodeCondition(node, c.env.Now(), unknown), unknown.Message)
}

func (c *controller) markPods(node *corev1.Node, pods []*corev1.Pod, known *trouble) error {
	if known.podsMarked || kube.NodeReady(node) || nodekit.NodeCondition(node, corev1.NodeReady) == nil {
		return nil
	}
	var failures error
	for _, pod := range pods {
		// The view may be behind on what the kubelet last said.
		pod, err := nodekit.Latest(c.env, kube.Pods, pod)
		if err == nil && kube.PodReady(pod) {
			next := nodekit.WithPodConditions(pod, c.env.Now(), corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
			_, err = control.Send(c.env, kube.UpdateStatus, next, "not Ready: node "+node.Name+" is not ready")
		}
		failures = errors.Join(failures, control.IgnoreNotFound(err))
	}
	known.podsMarked = failures == nil
	return failures
}
