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
	*Panel
	byName map[string]*nodeState
	// controlPlane counts the ready control-plane nodes, and headless is when it lost the last.
	controlPlane int
	headless     spell
}

type nodeState struct {
	// cordon and down are the writes that made the node unschedulable and not
	// ready. They are zero if it is neither, or was so before the update.
	cordon, down sim.EventID
	// planned is set if the node went down by shutting down.
	planned bool
	// evictions has the drain's last attempt on each pod, since the cordon.
	evictions []*eviction
	byPod     map[types.UID]*eviction
}

// eviction is an attempt to take a pod off a node.
type eviction struct {
	pod         *corev1.Pod
	first, last sim.EventID
	attempts    int
}

func newNodeLog(p *Panel) *nodeLog {
	n := &nodeLog{Panel: p, byName: map[string]*nodeState{}}
	for _, node := range kube.Nodes.List(p.in.View, "") {
		n.controlPlane += readyControlPlane(node)
	}
	p.in.View.Watch(kube.Nodes.GroupKind, n.changed)
	p.in.Observe(n.requested)
	return n
}

func (n *nodeLog) state(name string) *nodeState {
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
		n.headless.set(n.controlPlane == 0, n.now())
	}
	state := n.state(change.Latest().GetName())
	if node == nil {
		state.evictions, state.byPod = nil, nil
		if state.down == 0 {
			state.down, state.planned = change.Event, state.cordon != 0
		}
		return
	}
	if cordoned := node.Spec.Unschedulable; cordoned != (old != nil && old.Spec.Unschedulable) {
		state.cordon, state.evictions, state.byPod = 0, nil, nil
		if cordoned {
			state.cordon = change.Event
		}
	}
	if kube.NodeReady(node) {
		state.down, state.planned = 0, false
	} else if old == nil || kube.NodeReady(old) {
		state.down = change.Event
		state.planned = slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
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
	state := n.state(pod.Spec.NodeName)
	if exchange.Verb == kube.Delete && !n.drains(state, exchange.Event) {
		return
	}
	e := state.byPod[pod.UID]
	if e == nil {
		if state.byPod == nil {
			state.byPod = map[types.UID]*eviction{}
		}
		e = &eviction{pod: pod, first: exchange.Event.ID}
		state.evictions, state.byPod[pod.UID] = append(state.evictions, e), e
	}
	e.attempts++
	// A passing outage must not hide the answer that the server keeps giving.
	if e.last == 0 || exchange.Event.Code < 400 || aboutBudget(exchange.Event) || !aboutBudget(n.event(e.last)) {
		e.last = exchange.Event.ID
	}
}

func aboutBudget(event sim.Event) bool {
	return event.Code >= 400 && (strings.Contains(event.Note, "disruption budget") || strings.Contains(event.Note, "PodDisruptionBudget"))
}

// drains reports whether a request came from the client that cordoned the node.
func (n *nodeLog) drains(state *nodeState, request sim.Event) bool {
	return state.cordon != 0 && n.event(state.cordon).Actor == request.Actor
}

var podControllers = []string{"replicaset-controller", "statefulset-controller", "daemonset-controller"}

// classify says how a pod came to leave or to stop serving.
func (n *nodeLog) classify(old, pod *corev1.Pod, id sim.EventID) loss {
	l := loss{pod: old, event: id}
	event, state := n.event(id), n.state(old.Spec.NodeName)
	removed := pod == nil || pod.DeletionTimestamp != nil
	switch {
	case event.Verb == string(kube.Evict):
		l.how, l.behind = evicted, state.cordon
	case removed && wasPreempted(old):
		l.how = preempted
	case removed && n.drains(state, event):
		l.how, l.behind = drainDeleted, state.cordon
	case state.down != 0 && state.planned:
		l.how, l.behind = rebooted, state.down
	case state.down != 0:
		l.how, l.behind = nodeLost, state.down
	case removed && slices.Contains(podControllers, event.Actor):
		l.how = rolled
	case removed:
		l.how = deleted
	}
	return l
}

func wasPreempted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// lingers says why a terminating pod is not gone.
func (n *nodeLog) lingers(pod *corev1.Pod) string {
	if len(pod.Finalizers) > 0 {
		return "stays terminating, held by the finalizer " + listed(pod.Finalizers)
	}
	if node := kube.Nodes.Get(n.in.View, "", pod.Spec.NodeName); node == nil || !kube.NodeReady(node) {
		return "stays terminating, since " + pod.Spec.NodeName + " is down"
	}
	return "is still terminating, within its grace period"
}

// story returns the events that explain some losses.
func (p *Panel) story(losses []loss) []sim.EventID {
	const most = 4
	var ids []sim.EventID
	for _, l := range losses[max(len(losses)-most, 0):] {
		if l.how == evicted || l.how == drainDeleted {
			ids = append(ids, l.behind, l.event)
		} else {
			ids = append(ids, p.chain(l.event, l.behind)...)
		}
	}
	return ids
}

// tell says in a few words what took some pods away.
func tell(losses []loss) string {
	var phrases []string
	for how := unready; how <= deleted; how++ {
		alike := slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return l.how != how })
		if len(alike) == 0 {
			continue
		}
		var names []string
		for _, l := range alike {
			names = with(names, l.pod.Name)
		}
		pods, nodes := listed(names), " of "+listed(lostNodes(alike))
		if len(lostNodes(alike)) > 1 {
			nodes = "s" + nodes
		}
		phrases = append(phrases, [...]string{
			unready:      pods + " stopped being ready",
			evicted:      "the drain" + nodes + " evicted " + pods,
			drainDeleted: "the drain" + nodes + " deleted " + pods + " without an eviction",
			preempted:    "the scheduler preempted " + pods + " on " + listed(lostNodes(alike)),
			rebooted:     "the reboot" + nodes + " took down " + pods,
			nodeLost:     "the failure" + nodes + " took down " + pods,
			rolled:       "its rollout removed " + pods,
			deleted:      "a plain delete removed " + pods,
		}[how])
	}
	return strings.Join(phrases, ", and ")
}
