// Package capacity stands in for the cluster autoscaler and for Karpenter: it adds
// a node for a pod that cannot be scheduled. It never takes one away.
package capacity

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/standin"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

const (
	scanInterval = 10 * time.Second
	// joinTimeout is how long both wait for a machine.
	joinTimeout = karpenter.RegistrationTimeout
	// mostTries bounds the nodes for one pod, in case the scheduler does not follow the plan.
	mostTries = 3
	// bootTime is the longest by default.
	bootTime = 5 * time.Minute
)

// provider is one of the two.
type provider interface {
	// begin is called before each plan, with the nodes that are there and those that are coming.
	begin(nodes []*corev1.Node)
	// offers returns the templates that could be had for a pod, beyond those added in this plan.
	offers(pod *corev1.Pod, added []*corev1.Node) []*corev1.Node
}

// Capacity adds nodes.
type Capacity struct {
	*update.Env
	view    kube.View
	actor   *sim.Actor
	planner *cluster.Planner
	due     *sim.Timer

	providers []provider
	karpenter *nodePools
	// tries counts the nodes that have joined for each pod, by UID.
	tries map[string]int
	// disappointed is set once a machine has not joined.
	disappointed bool
}

// New returns one that does nothing until it is started.
func New(env *update.Env) *Capacity {
	return &Capacity{Env: env, view: env.Cluster.View(), tries: map[string]int{}}
}

// Start begins to add nodes, if the cluster shows that something does. The pools
// that are named are Karpenter's, whether or not they have a NodePool.
func (c *Capacity) Start(karpenterPools []string) {
	if c.karpenter = newNodePools(c, karpenterPools); c.karpenter != nil {
		c.providers = append(c.providers, c.karpenter)
	}
	if groups := newAutoscaler(c); groups != nil {
		c.providers = append(c.providers, groups)
	}
	if len(c.providers) == 0 {
		return
	}
	c.actor, c.planner = standin.NewActor(c.Kernel, "autoscaler"), c.Cluster.NewPlanner()
	for _, pod := range kube.PodsOn(c.view, "") {
		if unschedulable(pod) {
			c.tries[string(pod.UID)] = mostTries // the real one has not helped it
		}
	}
	kube.Pods.Watch(c.view, func(_, pod *corev1.Pod) {
		if pod != nil && unschedulable(pod) {
			c.wake(scanInterval)
		}
	})
	c.view.Watch(kube.Nodes.GroupKind, func(kube.Change) { c.wake(scanInterval) })
	c.view.Watch(karpenter.Kind, func(kube.Change) { c.wake(scanInterval) })
}

func unschedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == "" && karpenter.Reschedulable(pod) &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

func (c *Capacity) wake(delay time.Duration) {
	if !c.due.Pending() {
		c.due = c.actor.After(delay, c.scan)
	}
}

func (c *Capacity) pending() []*corev1.Pod {
	return slices.DeleteFunc(kube.PodsOn(c.view, ""), func(pod *corev1.Pod) bool { return !unschedulable(pod) || c.tries[string(pod.UID)] >= mostTries })
}

func (c *Capacity) scan() {
	pods := c.pending()
	if len(pods) == 0 {
		return
	}
	for i, placement := range c.plan(pods, nil, c.providers) {
		if node := placement.Node; node != nil && node.Name == "" {
			uid := string(pods[i].UID)
			c.order(node, pods[i], func() { c.tries[uid]++ })
		}
	}
	if len(c.Machines.HeldBy()) > 0 {
		// Nothing in the cluster shows when a zone has capacity again.
		c.wake(time.Minute)
	}
}

func (c *Capacity) plan(pods []*corev1.Pod, leaving []string, providers []provider) []cluster.Placement {
	coming := c.Machines.Coming()
	staying := slices.DeleteFunc(kube.Nodes.List(c.view, ""), func(node *corev1.Node) bool { return karpenter.Leaving(node) || slices.Contains(leaving, node.Name) })
	for _, p := range providers {
		p.begin(slices.Concat(staying, coming))
	}
	return c.planner.Plan(cluster.PlanQuestion{Pods: pods, Leaving: leaving, Coming: coming, Offers: func(pod *corev1.Pod, added []*corev1.Node) (offers []*corev1.Node) {
		for _, p := range providers {
			offers = append(offers, p.offers(pod, added)...)
		}
		return slices.DeleteFunc(offers, func(offer *corev1.Node) bool { return c.Machines.Refuses(machines.Zone(offer)) })
	}})
}

// order asks for the machine of an offer, which gets its name. It is called off if it does not join in time.
func (c *Capacity) order(offer *corev1.Node, pod *corev1.Pod, joined func()) {
	defer c.Kernel.Because(c.Kernel.Because(c.Kernel.Record(sim.Event{
		Actor: c.actor.Name(), Verb: "TriggeredScaleUp", Key: kube.KeyOf(pod), Note: "a node is added to " + machines.Group(offer),
	})))
	name := c.Machines.Order(offer, machines.DNSName(machines.Group(offer)))
	if offer.Name = name; !c.disappointed {
		c.Progress.Expect(max(bootTime, c.Scenario.Cluster.Timings.Reboot.Max))
	}
	c.actor.After(joinTimeout, func() {
		if slices.ContainsFunc(c.Machines.Coming(), func(node *corev1.Node) bool { return node.Name == name }) {
			c.disappointed = true
			c.Machines.Remove(name)
		} else {
			joined()
		}
		c.wake(scanInterval)
	})
}

// MakeRoom is what Karpenter does before it disrupts a node. It returns the new
// nodes that the pods are to go to, or a pod that would fit nowhere.
func (c *Capacity) MakeRoom(name string) (room []string, misfit *corev1.Pod, why string) {
	leaving, pods := []string{name}, c.pending()
	for _, node := range kube.Nodes.List(c.view, "") {
		if karpenter.Leaving(node) && node.Name != name {
			leaving, pods = append(leaving, node.Name), append(pods, c.movers(node.Name)...)
		}
	}
	others := len(pods)
	pods = append(pods, c.movers(name)...)
	placements := c.plan(pods, leaving, []provider{c.karpenter})
	for i := others; i < len(pods); i++ {
		if placements[i].Why != "" {
			return nil, pods[i], placements[i].Why
		}
	}
	for i := others; i < len(pods); i++ {
		if node := placements[i].Node; node != nil {
			if node.Name == "" {
				c.order(node, pods[i], func() {})
			}
			room = append(room, node.Name)
		}
	}
	slices.Sort(room)
	return slices.Compact(room), nil, ""
}

// movers are the pods of a node that Karpenter finds room for. It overlooks that
// a local volume ties a pod to its node, and so evicts one that can run nowhere.
func (c *Capacity) movers(node string) []*corev1.Pod {
	return slices.DeleteFunc(kube.PodsOn(c.view, node), func(pod *corev1.Pod) bool {
		return !karpenter.Reschedulable(pod) || len(machines.LocalVolumes(c.view, pod)) > 0
	})
}
