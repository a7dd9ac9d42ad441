package invariants

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

const failedScheduling = "FailedScheduling"

// readTroubles takes from the trace what the cluster said of pods since the last call.
func (c *census) readTroubles() {
	for last := c.moment().event; c.read < last; {
		c.read++
		event := c.event(c.read)
		if event.Code != 0 || event.Key.Kind != kube.Pods.Kind || !complains(event.Verb) {
			continue
		}
		if w := c.byPod[types.NamespacedName{Namespace: event.Key.Namespace, Name: event.Key.Name}]; w != nil {
			w.troubles = append(w.troubles, event.ID)
			if event.Verb == failedScheduling {
				w.waits = with(w.waits, event.Note)
			}
		}
	}
}

func complains(verb string) bool {
	return strings.HasPrefix(verb, "Failed") || verb == "BackOff" || verb == "Unhealthy" || verb == "SlowStart"
}

// refused reports whether a request was turned down for more than a lost race.
func refused(event sim.Event) bool {
	return event.Code >= http.StatusBadRequest && event.Code != http.StatusConflict && event.Code != http.StatusNotFound
}

// requested notes the refusals that a workload's pods meet.
func (c *census) requested(exchange kube.Exchange) {
	if exchange.Kind != kube.Pods.GroupKind || !refused(exchange.Event) {
		return
	}
	if pod, ok := exchange.Before.(*corev1.Pod); ok && exchange.Verb == kube.Evict && exchange.Event.Code != http.StatusServiceUnavailable {
		if w := c.of(pod); w != nil {
			c.readTroubles()
			w.waits = with(w.waits, exchange.Err.Error())
		}
	}
	if exchange.Verb == kube.Create && exchange.Object != nil {
		for _, owner := range exchange.Object.GetOwnerReferences() {
			if w := c.byOwner[owner.UID]; w != nil {
				c.readTroubles()
				w.troubles = append(w.troubles, exchange.Event.ID)
			}
		}
	}
}

// troublesSince returns the first event of each thing that was said of a
// workload's pods after an event, oldest first.
func (c *census) troublesSince(w *workload, after sim.EventID) []sim.Event {
	const most = 3
	c.readTroubles()
	first, _ := slices.BinarySearch(w.troubles, after)
	var events []sim.Event
	for _, id := range w.troubles[first:] {
		event := c.event(id)
		if !slices.ContainsFunc(events, func(earlier sim.Event) bool { return earlier.Note == event.Note }) {
			if events = append(events, event); len(events) == most {
				break
			}
		}
	}
	return events
}

// ailment is why a workload is short of serving pods now.
type ailment struct {
	// words end a sentence about the workload.
	words string
	// detail is what the cluster said, and pod is nil if that could not be made.
	detail string
	pod    *corev1.Pod
	causes []sim.EventID
}

// ailmentOf explains the first of a workload's pods that does not serve, or else a missing one.
func (c *census) ailmentOf(w *workload) ailment {
	var found ailment
	for _, pod := range w.sortedPods() {
		if !serving(pod) {
			if next := c.podAilment(w, pod); found.pod == nil || found.detail == "" && next.detail != "" {
				found = next
			}
		}
	}
	if found.pod != nil || len(w.pods) >= w.replicas && w.replicas > 0 && c.lastRefusal(w) == 0 {
		return found
	}
	if id := c.lastRefusal(w); id != 0 {
		event := c.event(id)
		return ailment{words: "its pods cannot be created: " + event.Note, detail: event.Note, causes: []sim.EventID{id}}
	}
	for _, l := range w.losses {
		if pod := kube.Pods.Get(c.in.View, l.pod.Namespace, l.pod.Name); pod != nil && pod.DeletionTimestamp != nil {
			return ailment{words: "pod " + pod.Name + " " + c.nodes.lingers(pod), pod: pod, causes: []sim.EventID{l.event}}
		}
	}
	return ailment{words: "nothing has made the missing pods"}
}

// lastRefusal returns the refused creation of a pod, if none has been made since.
func (c *census) lastRefusal(w *workload) sim.EventID {
	c.readTroubles()
	if n := len(w.troubles); n > 0 {
		if event := c.event(w.troubles[n-1]); event.Code != 0 && event.At >= w.newestPod {
			return event.ID
		}
	}
	return 0
}

func (c *census) podAilment(w *workload, pod *corev1.Pod) ailment {
	a := ailment{pod: pod}
	if w != nil {
		c.readTroubles()
		for _, id := range slices.Backward(w.troubles) {
			if event := c.event(id); event.Key.Name == pod.Name && event.Code == 0 && (event.Verb == failedScheduling) == (pod.Spec.NodeName == "") {
				// A mount that times out is often only the echo of a failed attach.
				if a.detail == "" || event.Verb == "FailedAttachVolume" {
					a.detail, a.causes = event.Note, []sim.EventID{id}
				}
				if event.Verb != "FailedMount" {
					break
				}
			}
		}
	}
	if a.detail == "" {
		a.detail = statusDetail(pod)
	}
	state := "is not ready on " + pod.Spec.NodeName
	switch node := kube.Nodes.Get(c.in.View, "", pod.Spec.NodeName); {
	case pod.Spec.NodeName == "":
		state = "cannot be scheduled"
	case node != nil && !kube.NodeReady(node):
		state, a.detail = "is on "+node.Name+", which is not ready", ""
		a.causes = []sim.EventID{c.nodes.state(node.Name).down}
	case pod.Status.Phase == corev1.PodPending:
		state = "cannot start on " + pod.Spec.NodeName
	}
	a.words = joined(": ", fmt.Sprintf("pod %s %s", pod.Name, state), strings.TrimSuffix(a.detail, "."))
	return a
}

// statusDetail is what a pod's own status says of why it does not run.
func statusDetail(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Message
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return joined(": ", waiting.Reason, waiting.Message)
		}
	}
	return ""
}

// remedies are what to do about a pod, by what the cluster said of it. The first that matches is the root.
var remedies = []struct{ said, advice string }{
	{"failed calling webhook", "Exempt the webhook's own namespace or set its failurePolicy to Ignore, and run it with two replicas and a disruption budget."},
	{"Multi-Attach", "A ReadWriteOnce volume serves one node at a time: use the Recreate strategy, or a ReadWriteMany volume."},
	{"PersistentVolume's node affinity", pinnedVolume},
	{"volume zone", pinnedVolume},
	{"Insufficient", noRoom},
	{"Too many pods", noRoom},
	{"anti-affinity", "Required anti-affinity leaves the pod no node: add a node, or make the rule preferred."},
	{"topology spread", "The spread constraint leaves the pod no node: raise maxSkew, set nodeTaintsPolicy to Honor, or use ScheduleAnyway."},
	{"free ports", "The pod's host port is taken on every node it may use: add a node, or let a rollout remove an old pod first."},
	{"were unschedulable", "Every node is cordoned or does not suit the pod: check its node selector, affinity and tolerations, or give it another node."},
	{"nodes are available", "No node suits the pod: check its node selector, affinity and tolerations against the nodes."},
	{"pull", "Correct the image's name, or make it available to the nodes."},
	{"not found", "Put back the object that the pod needs, or take the reference out of its template."},
}

const (
	pinnedVolume = "The pod's volume ties it to nodes that cannot take it: keep a spare node in the volume's zone, and replace nodes within their own zone."
	noRoom       = "The cluster has no room for the pod: add a node before the update, or keep one node's worth of capacity free."
)

func remedy(said string) string {
	if strings.Contains(said, "PersistentVolume's node affinity") && strings.Contains(said, "anti-affinity") {
		return "The pod's volume ties it to a node that its anti-affinity forbids: give it a new volume elsewhere, or add a node in the volume's zone."
	}
	for _, r := range remedies {
		if strings.Contains(said, r.said) {
			return r.advice
		}
	}
	return ""
}

func (a ailment) advice() string {
	if advice := remedy(a.detail); advice != "" {
		return advice
	}
	return "Find out why the pod does not become ready, and repair that."
}
