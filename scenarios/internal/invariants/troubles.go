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
func (ws *Workloads) readTroubles() {
	for last := ws.Moment().Event; ws.read < last; {
		ws.read++
		event := ws.Event(ws.read)
		if event.Code != 0 || event.Key.Kind != kube.Pods.Kind || !complains(event.Verb) {
			continue
		}
		if w := ws.byPod[types.NamespacedName{Namespace: event.Key.Namespace, Name: event.Key.Name}]; w != nil {
			w.troubles = append(w.troubles, event.ID)
			if event.Verb == failedScheduling {
				w.waits = With(w.waits, event.Note)
			}
		}
	}
}

func complains(verb string) bool {
	return strings.HasPrefix(verb, "Failed") || verb == "BackOff" || verb == "Unhealthy" || verb == "SlowStart"
}

// Refused reports whether a request was turned down for more than a lost race.
func Refused(event sim.Event) bool {
	return event.Code >= http.StatusBadRequest && event.Code != http.StatusConflict && event.Code != http.StatusNotFound
}

// requested notes the refusals that a workload's pods meet.
func (ws *Workloads) requested(exchange kube.Exchange) {
	if exchange.Kind != kube.Pods.GroupKind || !Refused(exchange.Event) {
		return
	}
	if pod, ok := exchange.Before.(*corev1.Pod); ok && exchange.Verb == kube.Evict && exchange.Event.Code != http.StatusServiceUnavailable {
		if w := ws.Of(pod); w != nil {
			ws.readTroubles()
			w.waits = With(w.waits, exchange.Err.Error())
		}
	}
	if exchange.Verb == kube.Create && exchange.Object != nil {
		for _, owner := range exchange.Object.GetOwnerReferences() {
			if w := ws.byOwner[owner.UID]; w != nil {
				ws.readTroubles()
				w.troubles = append(w.troubles, exchange.Event.ID)
			}
		}
	}
}

// TroublesSince returns the first event of each thing that was said of a
// workload's pods after an event, oldest first.
func (ws *Workloads) TroublesSince(w *Workload, after sim.EventID) []sim.Event {
	const most = 3
	ws.readTroubles()
	first, _ := slices.BinarySearch(w.troubles, after)
	var events []sim.Event
	for _, id := range w.troubles[first:] {
		event := ws.Event(id)
		if !slices.ContainsFunc(events, func(earlier sim.Event) bool { return earlier.Note == event.Note }) {
			if events = append(events, event); len(events) == most {
				break
			}
		}
	}
	return events
}

// Diagnosis is why a workload is short of serving pods now.
type Diagnosis struct {
	// Words end a sentence about the workload.
	Words string
	// Detail is what the cluster said, and pod is nil if that could not be made.
	Detail string
	Pod    *corev1.Pod
	Causes []sim.EventID
}

// Diagnose explains the first of a workload's pods that does not serve, or else a missing one.
func (ws *Workloads) Diagnose(w *Workload) Diagnosis {
	var found Diagnosis
	for _, pod := range w.SortedPods() {
		if !Serving(pod) {
			if next := ws.DiagnosePod(w, pod); found.Pod == nil || found.Detail == "" && next.Detail != "" {
				found = next
			}
		}
	}
	if found.Pod != nil || len(w.Pods) >= w.Replicas && w.Replicas > 0 && ws.lastRefusal(w) == 0 {
		return found
	}
	if id := ws.lastRefusal(w); id != 0 {
		event := ws.Event(id)
		return Diagnosis{Words: "its pods cannot be created: " + event.Note, Detail: event.Note, Causes: []sim.EventID{id}}
	}
	for _, l := range w.Losses {
		if pod := kube.Pods.Get(ws.View, l.Pod.Namespace, l.Pod.Name); pod != nil && pod.DeletionTimestamp != nil {
			return Diagnosis{Words: "pod " + pod.Name + " " + ws.Nodes.Lingers(pod), Pod: pod, Causes: []sim.EventID{l.Event}}
		}
	}
	return Diagnosis{Words: "nothing has made the missing pods"}
}

// lastRefusal returns the refused creation of a pod, if none has been made since.
func (ws *Workloads) lastRefusal(w *Workload) sim.EventID {
	ws.readTroubles()
	if n := len(w.troubles); n > 0 {
		if event := ws.Event(w.troubles[n-1]); event.Code != 0 && event.At >= w.NewestPod {
			return event.ID
		}
	}
	return 0
}

func (ws *Workloads) DiagnosePod(w *Workload, pod *corev1.Pod) Diagnosis {
	a := Diagnosis{Pod: pod}
	if w != nil {
		ws.readTroubles()
		for _, id := range slices.Backward(w.troubles) {
			if event := ws.Event(id); event.Key.Name == pod.Name && event.Code == 0 && (event.Verb == failedScheduling) == (pod.Spec.NodeName == "") {
				// A mount that times out is often only the echo of a failed attach.
				if a.Detail == "" || event.Verb == "FailedAttachVolume" {
					a.Detail, a.Causes = event.Note, []sim.EventID{id}
				}
				if event.Verb != "FailedMount" {
					break
				}
			}
		}
	}
	if a.Detail == "" {
		a.Detail = statusDetail(pod)
	}
	state := "is not ready on " + pod.Spec.NodeName
	switch node := kube.Nodes.Get(ws.View, "", pod.Spec.NodeName); {
	case pod.Spec.NodeName == "":
		state = "cannot be scheduled"
	case node != nil && !kube.NodeReady(node):
		state, a.Detail = "is on "+node.Name+", which is not ready", ""
		a.Causes = []sim.EventID{ws.Nodes.State(node.Name).Down}
	case pod.Status.Phase == corev1.PodPending:
		state = "cannot start on " + pod.Spec.NodeName
	}
	a.Words = Joined(": ", fmt.Sprintf("pod %s %s", pod.Name, state), strings.TrimSuffix(a.Detail, "."))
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
			return Joined(": ", waiting.Reason, waiting.Message)
		}
	}
	return ""
}
