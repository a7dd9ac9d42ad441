package timeline

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

// mostSteps bounds the causes that get a diff. Those of violations come first.
const mostSteps = 2000

// Recorder watches the requests of one run.
type Recorder struct {
	lanes    lanes
	replicas replicas
	// wanted is nil if any request may turn out to be a cause.
	wanted    map[sim.EventID]bool
	exchanges map[sim.EventID]kube.Exchange
	// takenFrom has the node of each pod that a request set out to end.
	takenFrom map[sim.EventID]string
}

// NewRecorder is for a run that repeats an earlier one. If that is nil, it keeps
// every state of every object until the end.
func NewRecorder(earlier *scenarios.Result) *Recorder {
	r := &Recorder{
		lanes: lanes{byName: map[[2]string]*Lane{}}, replicas: newReplicas(),
		exchanges: map[sim.EventID]kube.Exchange{}, takenFrom: map[sim.EventID]string{},
	}
	if earlier != nil {
		r.wanted = causesIn(earlier)
	}
	return r
}

func causesIn(run *scenarios.Result) map[sim.EventID]bool {
	causes := map[sim.EventID]bool{}
	for _, finding := range slices.Concat(run.Violations, run.Warnings) {
		if len(causes) >= mostSteps {
			break
		}
		for _, id := range finding.Events {
			causes[id] = true
		}
	}
	return causes
}

// OnRequest must be given every request of the run.
func (r *Recorder) OnRequest(exchange kube.Exchange) {
	id, at := exchange.Event.ID, seconds(exchange.Event.At)
	if r.wanted == nil || r.wanted[id] {
		r.exchanges[id] = exchange
	}
	if pod, ok := exchange.Before.(*corev1.Pod); ok && pod.DeletionTimestamp == nil && (exchange.Verb == kube.Evict || exchange.Verb == kube.Delete) {
		r.takenFrom[id] = pod.Spec.NodeName
	}
	for _, change := range exchange.Changes {
		switch change.Kind {
		case kube.Nodes.GroupKind:
			r.nodeChanged(at, change)
		case api.ClusterOperatorKind.GroupKind():
			r.operatorChanged(exchange.Event, change)
		case api.ClusterVersionKind.GroupKind():
			r.versionChanged(at, change)
		default:
			r.replicas.changed(at, change)
		}
	}
}

// Finish ends the recording. The run must have its trace.
func (r *Recorder) Finish(run *scenarios.Result) *Timeline {
	r.replicas.draw(&r.lanes, run)
	reader := traceReader{Recorder: r, levels: levels{started: map[sim.EventID]*Lane{}, reached: map[*Lane]bool{}}}
	for event := range run.Trace.All() {
		reader.read(event)
	}
	for _, lane := range r.lanes.all {
		lane.endAll(run.VirtualSeconds)
	}
	r.lanes.thin(run.StartSeconds)

	timeline := &Timeline{Lanes: append([]*Lane{}, r.lanes.all...), Steps: map[sim.EventID]Step{}}
	causes := causesIn(run)
	var masks redact.Masks
	for event := range run.Trace.All() {
		if causes[event.ID] {
			step := r.step(event, &masks)
			if level := reader.levels.started[event.Cause]; level != nil {
				step.Lane = level.Name
			}
			timeline.Steps[event.ID] = step
		}
	}
	return timeline
}

func (r *Recorder) step(event sim.Event, masks *redact.Masks) Step {
	step := Step{
		At: seconds(event.At), Actor: event.Actor, Verb: event.Verb, Key: event.Key.String(), Code: event.Code,
		Note: redact.Note(event), Lane: r.replicas.topmost(event.Key).String(),
	}
	if exchange, isRequest := r.exchanges[event.ID]; isRequest {
		step.Diffs = diffsOf(exchange, masks)
	}
	return step
}
