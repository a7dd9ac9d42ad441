package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// taskTold checks that the trace does not repeat itself.
func (o *orchestrator) taskTold(event sim.Event) {
	t := o.byKey[event.Key]
	if t == nil {
		return
	}
	// What a pass tells while it is being cancelled, the next may tell again.
	mayRepeat := t.toldLate
	if t.toldLate = o.goalMoved; t.toldLate {
		t.told = event
		return
	}
	same := !mayRepeat && t.told.Verb == event.Verb && t.told.Note == event.Note && t.changed < t.told.At && t.hold.reason != "" && t.written.At < t.told.At
	o.require(!same || !o.calmSince(t.told.At) || t.hold.unfinished || t.hold.reason == operatorUpdating && len(o.version.Status.History) == 1, t.Key, "the trace repeats: %s", event.Note)
	if t.refusal != nil && t.written.ID > o.pass.event && t.written.At == o.now()-13*time.Second && o.seesSince(o.pass.start) {
		missing := lacks(event.Note, t.refusal.Error(), t.Key.Name, fmt.Sprintf("(%d of %d)", t.n, len(o.tasks)))
		o.require(event.Verb == verbs.TaskFailed && missing == "", t.Key, "its failure is told without %q: %s", missing, event.Note)
	}
	if t.written.ID == event.ID-1 && t.refusal == nil && t.written.At == o.now() && t.Key.Kind == kube.Deployments.Kind && t.hold.reason == rollingOut && o.calmSince(o.pass.start) {
		o.require(event.Verb == verbs.TaskWaiting, t.Key, "has failed by conditions that are older than its spec")
	}
	// Like a write, it follows from its level, its pass or what it was to repair.
	cause := o.causeOf(event)
	o.require(cause.ID >= o.pass.event && (cause.Verb == verbs.LevelStarted || cause.Verb == verbs.PassStarted) || o.pass.mode == reconciling && cause.Key == t.Key,
		t.Key, "is told of with the wrong cause: %s", cause)
	t.told = event
}

// judgeLevel requires that a later pass starts a run level only if it has something to look at there.
func (o *orchestrator) judgeLevel(event sim.Event) {
	before := o.before
	o.require(o.pass.mode == updating && event.Cause == o.pass.event, versionKey, "a run level starts outside a pass of an update")
	if before == nil || !before.judged || !o.calmSince(before.start) {
		return
	}
	o.require(slices.ContainsFunc(o.tasks, func(t *task) bool {
		known := t.wait.looked == before.start && max(t.seen, t.written.At, t.changed) < before.start && t.hold.reason != taskError && (t.deletes || o.get(t.Key) != nil)
		return t.Level == event.Note && !t.skipped && !known
	}), versionKey, "run level %s starts again, although nothing in it has changed", event.Note)
}

// judgeCancellation requires that a pass which was cut short says why, and names a task that it has not come to.
func (o *orchestrator) judgeCancellation(event sim.Event) {
	p := o.pass
	if !o.calmSince(p.start) || p.goal.release != o.goal.release {
		return
	}
	o.require(!strings.HasPrefix(event.Note, "timed out") || o.now()-p.start >= shortPeriod, versionKey, "a pass has timed out after %s", o.now()-p.start)
	for _, t := range o.tasks {
		o.require(t.written.ID < p.event || !strings.HasSuffix(event.Note, "cancelled before "+t.Key.String()), t.Key, "was written by a pass that says it ended before it")
	}
}
