package invariants

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// Loss is one pod ceasing to serve.
type Loss struct {
	How   Manner
	Pod   *corev1.Pod
	Event sim.EventID
	// behind is the cordon, shutdown or failure of the node, if that was why.
	behind sim.EventID
}

// Manner is how a pod ceased to serve.
type Manner int

const (
	Unready Manner = iota
	Evicted
	DrainDeleted
	// Forced is a delete by a tool whose drain has run out of time.
	Forced
	Preempted
	Rebooted
	NodeLost
	// Rolled is a delete by the workload's own controller.
	Rolled
	Deleted
)

// LostNodes names the nodes of the losses in which a node had a part.
func LostNodes(losses []Loss) []string {
	var nodes []string
	for _, l := range losses {
		if l.behind != 0 || l.How == Evicted || l.How == Preempted {
			nodes = With(nodes, l.Pod.Spec.NodeName)
		}
	}
	return nodes
}

// classify says how a pod came to leave or to stop serving.
func (n *nodeLog) classify(old, pod *corev1.Pod, id sim.EventID) Loss {
	l := Loss{Pod: old, Event: id}
	event, state := n.Event(id), n.State(old.Spec.NodeName)
	removed := pod == nil || pod.DeletionTimestamp != nil
	switch {
	case event.Verb == string(kube.Evict):
		l.How, l.behind = Evicted, state.Cordon
	case removed && wasPreempted(old):
		l.How = Preempted
	case removed && event.Cause != 0 && n.Event(event.Cause).Verb == verbs.DrainForced:
		l.How, l.behind = Forced, event.Cause
	case removed && n.drains(state, event):
		l.How, l.behind = DrainDeleted, state.Cordon
	case state.Down != 0 && state.Planned:
		l.How, l.behind = Rebooted, state.Down
	case state.Down != 0:
		l.How, l.behind = NodeLost, state.Down
	case removed && n.Kernel.RoleOf(event.Actor) == role.WorkloadController:
		l.How = Rolled
	case removed:
		l.How = Deleted
	}
	return l
}

func wasPreempted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// CausesOf returns the events that explain some losses.
func (mon *Monitor) CausesOf(losses []Loss) []sim.EventID {
	const most = 4
	var ids []sim.EventID
	for _, l := range losses[max(len(losses)-most, 0):] {
		if l.How == Evicted || l.How == DrainDeleted {
			ids = append(ids, l.behind, l.Event)
		} else {
			ids = append(ids, mon.Chain(l.Event, l.behind)...)
		}
	}
	return ids
}

// TellLosses says in a few words what took some pods away.
func TellLosses(losses []Loss) string {
	var phrases []string
	for how := Unready; how <= Deleted; how++ {
		alike := slices.DeleteFunc(slices.Clone(losses), func(l Loss) bool { return l.How != how })
		if len(alike) == 0 {
			continue
		}
		var names []string
		for _, l := range alike {
			names = With(names, l.Pod.Name)
		}
		pods, nodes := Listed(names), " of "+Listed(LostNodes(alike))
		if len(LostNodes(alike)) > 1 {
			nodes = "s" + nodes
		}
		phrases = append(phrases, [...]string{
			Unready:      pods + " stopped being ready",
			Evicted:      "the drain" + nodes + " evicted " + pods,
			DrainDeleted: "the drain" + nodes + " deleted " + pods + " without an eviction",
			Forced:       "the drain" + nodes + " ran out of time and deleted " + pods,
			Preempted:    "the scheduler preempted " + pods + " on " + Listed(LostNodes(alike)),
			Rebooted:     "the reboot" + nodes + " took down " + pods,
			NodeLost:     "the failure" + nodes + " took down " + pods,
			Rolled:       "its rollout removed " + pods,
			Deleted:      "a plain delete removed " + pods,
		}[how])
	}
	return strings.Join(phrases, ", and ")
}
