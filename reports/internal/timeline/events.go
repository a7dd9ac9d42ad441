package timeline

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// referee is the actor that goes on with a stuck run.
const referee = "referee"

// bookkeeping has the kinds whose writes the other lanes already tell of.
var bookkeeping = []string{
	kube.Nodes.Kind, kube.ReplicaSets.Kind, kube.ControllerRevisions.Kind, kube.EndpointSlices.Kind, "Endpoints", "Event", "Lease",
}

// traceReader adds what only the trace knows to the lanes.
type traceReader struct {
	*Recorder
	levels levels
}

func (t *traceReader) read(event sim.Event) {
	at := seconds(event.At)
	switch {
	case event.Verb == string(kube.Restore):
	case event.Verb == verbs.Logged:
		t.lanes.get(Actors, event.Actor).mark(event, Notice, "")
	case event.Key.Kind == kube.Pods.Kind && event.Key.Group == "" && t.levels.started[event.Cause] == nil:
		t.podEvent(event)
	case event.Code != 0:
		t.write(event)
	case event.Key.Kind == kube.Nodes.Kind:
		t.nodeEvent(event)
	case event.Verb == "FaultStarted" || event.Verb == "FaultHealed":
		t.lanes.get(Faults, event.Key.String()).fault(at, event)
	case event.Verb == verbs.LevelStarted:
		t.levels.start(event, t.lanes.get(Levels, "Run level "+event.Note))
	case event.Verb == verbs.TaskWaiting:
		t.levels.waits(event)
		t.laneOfTask(event).mark(event, Wait, "")
	case event.Verb == verbs.TaskFailed:
		t.laneOfTask(event).mark(event, Failure, "")
	case event.Verb == verbs.UpdateAccepted || event.Verb == verbs.UpdateCompleted:
		t.levels.updateChanged(event)
		t.lanes.get(Version, event.Key.String()).mark(event, Notice, "")
	case event.Verb == verbs.UpdateRefused:
		t.lanes.get(Version, event.Key.String()).mark(event, Failure, "")
	case event.Verb == "Stopped" || event.Verb == "Started":
		t.lanes.get(Actors, event.Actor).set(at, "stopped", event.Verb == "Stopped", event.Note)
	case slices.Contains([]string{"CommandStarted", "CommandSucceeded", "ControlPlaneUpdated", "Exited"}, event.Verb):
		t.lanes.get(Actors, event.Actor).mark(event, Notice, "")
	case event.Verb == verbs.PassStarted:
	case event.Verb == verbs.PassFailed:
		t.lanes.get(Actors, event.Actor).mark(event, Wait, "")
	case t.replicas.has(event.Key):
		t.lanes.get(Workloads, t.replicas.topmost(event.Key).String()).mark(event, Failure, "")
	default:
		t.lanes.get(Actors, event.Actor).mark(event, Failure, "")
	}
}

// fault keeps faults of one type apart by their details.
func (l *Lane) fault(at float64, event sim.Event) {
	if span := l.open[event.Note]; event.Verb == "FaultStarted" && span == nil {
		span = &Span{From: at, State: "fault", Text: clipped(event.Note, longestText)}
		l.Spans, l.open[event.Note] = append(l.Spans, span), span
	} else if event.Verb == "FaultHealed" && span != nil {
		span.To = at
		delete(l.open, event.Note)
	}
	l.mark(event, Notice, "")
}

// laneOfTask is the run level's, or outside an update the orchestrator's own.
func (t *traceReader) laneOfTask(event sim.Event) *Lane {
	if lane := cmp.Or(t.levels.started[event.Cause], t.levels.current); lane != nil {
		return lane
	}
	return t.lanes.get(Actors, event.Actor)
}

func (t *traceReader) write(event sim.Event) {
	sign := Write
	if event.Code >= http.StatusMultipleChoices {
		sign = Failure
	}
	switch verb := kube.Verb(event.Verb); {
	case t.levels.started[event.Cause] != nil && verb != kube.UpdateStatus && verb != kube.PatchStatus:
		t.levels.started[event.Cause].mark(event, sign, "")
	case verb == kube.UpdateStatus || verb == kube.PatchStatus || slices.Contains(bookkeeping, event.Key.Kind):
	default:
		t.lanes.get(Actors, event.Actor).mark(event, sign, "")
	}
}

func (t *traceReader) podEvent(event sim.Event) {
	if event.Actor == referee {
		t.lanes.get(Faults, "Search for further blockers").set(seconds(event.At), "fault", true,
			"the update is stuck, so the pods that hold it up are removed by hand to learn what would hold it up next")
	}
	if !t.replicas.has(event.Key) {
		return
	}
	node, taken := t.takenFrom[event.ID]
	if node != "" {
		node = " on " + node
	}
	lane := t.lanes.get(Workloads, t.replicas.topmost(event.Key).String())
	switch {
	case event.Verb == "FailedScheduling" || event.Verb == "FailedAttachVolume" || event.Verb == "SlowStart":
		lane.mark(event, Wait, "")
	case event.Code == 0:
		lane.mark(event, Failure, "")
	case taken && event.Code >= http.StatusMultipleChoices:
		lane.mark(event, Wait, node)
	case taken && event.Verb == string(kube.Evict):
		lane.mark(event, Eviction, node)
	case taken:
		lane.mark(event, Write, node)
	}
}

func (t *traceReader) nodeEvent(event sim.Event) {
	lane, at := t.lanes.get(Nodes, event.Key.String()), seconds(event.At)
	switch event.Verb {
	case verbs.DrainStarted, verbs.Drained:
		lane.set(at, "draining", event.Verb == verbs.DrainStarted, "")
	case verbs.Rebooting:
		// A drain that was given up has no end of its own.
		lane.set(at, "draining", false, "")
		lane.set(at, "rebooting", true, "")
	case "Joining", "PoweredOn":
		lane.set(at, "crashed", false, "")
		lane.set(at, "booting", true, "")
	case "NodeCrashed":
		lane.set(at, "rebooting", false, "")
		lane.set(at, "booting", false, "")
		lane.set(at, "crashed", true, event.Note)
	case verbs.Booted:
		lane.set(at, "rebooting", false, "")
		lane.set(at, "booting", false, "")
	case verbs.Removing, verbs.NodeUpdated:
		lane.set(at, "draining", false, "")
		lane.mark(event, Notice, "")
	case verbs.FailedToDrain, "BootFailed", "DrainForced", "UpgradeFailed", "NodeSkipped":
		lane.mark(event, Failure, "")
	}
}
