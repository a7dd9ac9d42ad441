package invariants

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// nodeLog is what has been done to each node.
type nodeLog struct {
	*Monitor
	byName map[string]*nodeState
	// controlPlane counts the ready control-plane nodes, and headless is when it lost the last.
	controlPlane int
	headless     Interval
}

type nodeState struct {
	// Cordon and down are the writes that made the node unschedulable and not
	// ready. They are zero if it is neither, or was so before the update.
	Cordon, Down sim.EventID
	// Planned is set if the node went down by shutting down.
	Planned bool
	// Evictions has the drain's last attempt on each pod, since the cordon.
	Evictions []*Eviction
	byPod     map[types.UID]*Eviction
}

// Eviction is an attempt to take a pod off a node.
type Eviction struct {
	Pod         *corev1.Pod
	First, Last sim.EventID
	Attempts    int
}

func newNodeLog(mon *Monitor) *nodeLog {
	n := &nodeLog{Monitor: mon, byName: map[string]*nodeState{}}
	for _, node := range kube.Nodes.List(mon.View, "") {
		n.controlPlane += readyControlPlane(node)
	}
	mon.View.Watch(kube.Nodes.GroupKind, n.changed)
	mon.Observe(n.requested)
	return n
}

func (n *nodeLog) State(name string) *nodeState {
	state := n.byName[name]
	if state == nil {
		state = &nodeState{}
		n.byName[name] = state
	}
	return state
}

func (n *nodeLog) changed(change kube.Change) {
	old, _ := change.Old.(*corev1.Node)
	node, _ := change.New.(*corev1.Node)
	if gained := readyControlPlane(node) - readyControlPlane(old); gained != 0 {
		n.controlPlane += gained
		n.headless.Set(n.controlPlane == 0, n.Now())
	}
	state := n.State(change.Latest().GetName())
	if node == nil {
		state.Evictions, state.byPod = nil, nil
		if state.Down == 0 {
			state.Down, state.Planned = change.Event, state.Cordon != 0
		}
		return
	}
	if cordoned := node.Spec.Unschedulable; cordoned != (old != nil && old.Spec.Unschedulable) {
		state.Cordon, state.Evictions, state.byPod = 0, nil, nil
		if cordoned {
			state.Cordon = change.Event
		}
	}
	if kube.NodeReady(node) {
		state.Down, state.Planned = 0, false
	} else if old == nil || kube.NodeReady(old) {
		state.Down = change.Event
		state.Planned = slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && strings.Contains(c.Message, "node is shutting down")
		})
	}
}

// readyControlPlane is 1 for a ready node of the control plane, and else 0.
func readyControlPlane(node *corev1.Node) int {
	if node == nil || !kube.NodeReady(node) {
		return 0
	}
	for _, role := range [...]string{"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"} {
		if _, has := node.Labels[role]; has {
			return 1
		}
	}
	return 0
}

func (n *nodeLog) requested(exchange kube.Exchange) {
	if exchange.Verb != kube.Evict && exchange.Verb != kube.Delete {
		return
	}
	pod, ok := exchange.Before.(*corev1.Pod)
	if !ok || pod.Spec.NodeName == "" {
		return
	}
	state := n.State(pod.Spec.NodeName)
	if exchange.Verb == kube.Delete && !n.drains(state, exchange.Event) {
		return
	}
	e := state.byPod[pod.UID]
	if e == nil {
		if state.byPod == nil {
			state.byPod = map[types.UID]*Eviction{}
		}
		e = &Eviction{Pod: pod, First: exchange.Event.ID}
		state.Evictions, state.byPod[pod.UID] = append(state.Evictions, e), e
	}
	e.Attempts++
	// A passing outage must not hide the answer that the server keeps giving.
	if e.Last == 0 || exchange.Event.Code < 400 || AboutBudget(exchange.Event) || !AboutBudget(n.Event(e.Last)) {
		e.Last = exchange.Event.ID
	}
}

func AboutBudget(event sim.Event) bool {
	return event.Code >= 400 && (strings.Contains(event.Note, "disruption budget") || strings.Contains(event.Note, "PodDisruptionBudget"))
}

// drains reports whether a request came from the client that cordoned the node.
func (n *nodeLog) drains(state *nodeState, request sim.Event) bool {
	return state.Cordon != 0 && n.Event(state.Cordon).Actor == request.Actor
}

// Lingers says why a terminating pod is not gone.
func (n *nodeLog) Lingers(pod *corev1.Pod) string {
	if len(pod.Finalizers) > 0 {
		return "stays terminating, held by the finalizer " + Listed(pod.Finalizers)
	}
	if node := kube.Nodes.Get(n.View, "", pod.Spec.NodeName); node == nil || !kube.NodeReady(node) {
		return "stays terminating, since " + pod.Spec.NodeName + " is down"
	}
	return "is still terminating, within its grace period"
}
