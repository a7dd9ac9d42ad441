package invariants

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// nodeLog is what has been done to each node.
type nodeLog struct {
	*Monitor
	byName map[string]*nodeState
	// controlPlane counts the ready control-plane nodes, and headless is when it lost the last.
	controlPlane int
	headless     Interval
	// read is how far the trace has been read for shutdowns.
	read sim.EventID
}

type nodeState struct {
	// Cordon and down are the writes that made the node unschedulable and not
	// ready. They are zero if it is neither, or was so before the update.
	Cordon, Down sim.EventID
	// Planned is set if the node went down by shutting down.
	Planned, stopping bool
	// Refused is the updater's last write to the node, if that was refused.
	Refused sim.EventID
	// Evictions has the drain's last attempt on each pod, since the cordon.
	Evictions []*Eviction
	byPod     map[types.UID]*Eviction
}

// Eviction is an attempt to take a pod off a node.
type Eviction struct {
	Pod         *corev1.Pod
	First, Last sim.EventID
	Attempts    int
	// Budgeted is set if the last answer was that of the pod's budgets.
	Budgeted bool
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
	if cordoned := Vacating(node); cordoned != (old != nil && Vacating(old)) {
		state.Cordon, state.Evictions, state.byPod = 0, nil, nil
		if cordoned {
			state.Cordon = change.Event
		}
	}
	if kube.NodeReady(node) {
		state.Down, state.Planned = 0, false
	} else if old == nil || kube.NodeReady(old) {
		state.Down = change.Event
		state.Planned = n.shuttingDown(node.Name)
	}
}

// shuttingDown reports whether a machine was told to stop, and has not booted since.
func (n *nodeLog) shuttingDown(name string) bool {
	for last := n.Moment().Event; n.read < last; {
		n.read++
		switch event := n.Event(n.read); event.Verb {
		case verbs.Rebooting, verbs.Removing:
			n.State(event.Key.Name).stopping = true
		case verbs.Booted:
			n.State(event.Key.Name).stopping = false
		}
	}
	return n.State(name).stopping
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
	if exchange.Kind == kube.Nodes.GroupKind && n.ByUpdater(exchange.Event) {
		if n.State(exchange.Name).Refused = 0; Refused(exchange.Event) {
			n.State(exchange.Name).Refused = exchange.Event.ID
		}
	}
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
	budgeted := exchange.Err != nil && apierrors.HasStatusCause(exchange.Err, policyv1.DisruptionBudgetCause) ||
		exchange.Event.Code == http.StatusInternalServerError && !exchange.Injected && len(kube.Budgets.Selecting(n.View, pod.Namespace, pod.Labels)) > 1
	if exchange.Event.Code < 400 || budgeted || !e.Budgeted {
		e.Last, e.Budgeted = exchange.Event.ID, budgeted
	}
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

// Vacating reports whether a node is being drained. Karpenter taints it in place of a cordon.
func Vacating(node *corev1.Node) bool { return node.Spec.Unschedulable || karpenter.Leaving(node) }
