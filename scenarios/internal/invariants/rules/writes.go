package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// futileWrite is an update that left its object as it was.
type futileWrite struct {
	manifest *payload.Manifest
	object   kube.Object
	at       time.Duration
}

// judgeWrite checks a write of the orchestrator's to an object of the release.
func (o *orchestrator) judgeWrite(x kube.Exchange) {
	key, t, p := x.Event.Key, o.byKey[x.Event.Key], o.pass
	if o.require(t != nil && p != nil, key, "was written outside a pass, or is not of the release in force"); t == nil || p == nil {
		return
	}
	if x.Err != nil {
		o.upset()
		p.troubled = true
	}
	o.require(x.Event.Note != "", key, "was written with no reason in the trace")
	ahead := t.isOperator() && x.Verb != kube.Update && x.Verb != kube.Delete
	if !ahead && t.written.ID < p.event {
		t.tries = 0
	} else if !ahead {
		t.tries++
	}
	if o.seesSince(min(p.start, o.now()-syncRetry)) && !o.goalMoved {
		o.require(!t.skipped, key, "was written, although an override, a capability or a feature gate leaves it out")
		o.judgeContent(t, x)
		if !ahead {
			o.require(o.now() > p.start, key, "was written in no time")
			o.judgeOrder(t, p)
			o.judgeCause(t, p, x.Event)
			o.judgeRetry(t, p, x)
		}
		if !ahead && x.Err == nil {
			o.awaitProgress(t, p)
		}
	}
	if !ahead {
		t.written, t.refusal = x.Event, x.Err
	}
	switch {
	case x.Verb == kube.Delete && x.Err == nil && o.get(key) != nil:
		o.deleting[key] = true
		o.rest.changed()
	case x.Verb == kube.Update && x.Err == nil && len(x.Changes) == 0:
		again := slices.ContainsFunc(o.futile[key], func(last futileWrite) bool {
			return last.manifest == t.Manifest && last.at > max(o.started, o.edited[key], t.changed) && o.seesSince(last.at-syncRetry)
		})
		o.require(!again, key, "was written to no effect a second time")
		o.futile[key] = append(o.futile[key], futileWrite{t.Manifest, x.Before, o.now()})
	}
}

// syncRetry is how long after a failed read the orchestrator may still act on what it knew before.
const syncRetry = 31 * time.Second

func (o *orchestrator) judgeContent(t *task, x kube.Exchange) {
	o.require(t.deletes == (x.Verb == kube.Delete), t.Key, "got a request to %s, which its manifest does not ask for", x.Verb)
	var expected expectation
	switch {
	case x.Verb == kube.Delete:
		o.require(o.pass.mode == updating, t.Key, "was deleted outside an update")
		o.require(x.Before != nil && x.Before.GetDeletionTimestamp() == nil, t.Key, "was deleted again")
	case x.Verb == kube.Create:
		o.require(x.Before == nil, t.Key, "was created although it exists")
		expected.tree = o.wanted(t)
	case x.Before == nil || t.deletes:
	case x.Verb == kube.UpdateStatus:
		related := runtime.DeepCopyJSONValue(at(t.Object.Object, "status.relatedObjects"))
		fill(related, "", tree{"group": "", "resource": "", "name": ""})
		o.require(related != nil && t.isOperator(), t.Key, "had its status written")
		expected.tree = with(treeOf(x.Before), "status", tree{"relatedObjects": related})
	default:
		var needed bool
		expected, needed = o.merge(t, x.Before)
		o.require(needed, t.Key, "was updated although a merge changes nothing")
		o.require(!t.isOperator() || o.pass.mode == reconciling, t.Key, "was merged in an update, which only waits for operators")
		o.judgeNote(t, x)
	}
	if expected.tree != nil {
		wrong := expected.differences(x.Object)
		o.require(len(wrong) == 0, t.Key, "was sent with other values than its merger gives, in %s", invariants.Listed(wrong))
	}
}

// judgeNote requires that the trace names the first fields which made an update necessary.
func (o *orchestrator) judgeNote(t *task, x kube.Exchange) {
	const named = 4
	if x.Event.Code >= http.StatusBadRequest || mergers[t.kind] == nil || slices.Contains(boundKinds, t.kind) {
		return
	}
	paths := fieldpath.Paths(x.Before, x.Object)
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(inMetadata(a), inMetadata(b)) })
	words := strings.Join(paths[:min(named, len(paths))], ", ")
	if len(paths) > named {
		words += fmt.Sprintf(" and %d more", len(paths)-named)
	}
	o.require(strings.HasSuffix(x.Event.Note, words), t.Key, "was written for %s, but the trace says: %s", words, x.Event.Note)
}

func inMetadata(path string) int {
	if invariants.Under(path, "metadata") {
		return 1
	}
	return 0
}

// merge returns what must be sent for a live object, and whether anything must.
func (o *orchestrator) merge(t *task, live kube.Object) (expected expectation, needed bool) {
	if t.defaulted == nil {
		t.defaulted = defaulted(t.kind, o.wanted(t))
	}
	content := treeOf(live)
	expected.tree = merged(t.kind, content, t.defaulted)
	if fieldpath.Equal(content, expected.tree) {
		return expected, false
	} else if mergers[t.kind] == nil || slices.Contains(boundKinds, t.kind) {
		return expected, len(fieldpath.Paths(content, expected.tree)) > 0 && !t.createOnly
	}
	needed = len(expected.differences(live)) > 0 && !t.createOnly
	return expected, needed
}

// applied reports whether a pass can have done a task's writes, if it came to it.
func (o *orchestrator) applied(t *task, p *pass) bool {
	if t.written.ID > p.event && t.written.Code < http.StatusBadRequest || t.skipped || !t.unchecked || o.edited[t.Key] >= p.start {
		return true
	}
	live := o.get(t.Key)
	switch {
	case t.deletes:
		return p.mode != updating || t.wasGone || live.GetDeletionTimestamp() != nil || t.written.ID != 0
	case live == nil:
		return t.isOperator() && !o.calmSince(p.start)
	case t.isOperator() && p.mode != reconciling:
		return true
	case slices.ContainsFunc(o.futile[t.Key], func(last futileWrite) bool {
		return fieldpath.Equal(last.manifest.Object.Object, t.Object.Object) && len(invariants.DifferingFields(last.object, live)) == 0
	}):
		return true
	}
	_, t.unchecked = o.merge(t, live)
	return !t.unchecked
}

func (o *orchestrator) judgeOrder(t *task, p *pass) {
	for _, earlier := range o.tasks[:t.n-1] {
		if !t.after(earlier, p.mode) {
			continue
		}
		if _, blocks := o.in(p.mode, earlier); blocks && earlier.changed < p.start || !o.applied(earlier, p) {
			o.require(false, t.Key, "was written before %s, which comes first, was done", earlier.Key)
			return
		}
	}
}

// judgeCause requires that the trace leads from a write to its run level, its pass or what it repairs.
func (o *orchestrator) judgeCause(t *task, p *pass, write sim.Event) {
	cause := o.causeOf(write)
	explained := cause.ID == p.event || p.mode == reconciling && cause.Key == t.Key
	if p.mode == updating && t.Level != "" {
		explained = cause.Verb == verbs.LevelStarted && cause.Note == t.Level && cause.Cause == p.event
	}
	o.require(explained, t.Key, "was written with the wrong cause in the trace: %s", cause)
}

// judgeRetry requires that a refused write is tried again after the waits of its mode, and no more often.
func (o *orchestrator) judgeRetry(t *task, p *pass, x kube.Exchange) {
	waits := []time.Duration{10 * time.Second}
	if p.mode == initializing {
		waits = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	}
	if t.tries == 0 || p.lacksKind {
		return
	}
	waited := x.Event.At - t.written.At
	again := t.refusal != nil && t.tries <= len(waits) && waited >= waits[t.tries-1] && waited <= waits[t.tries-1]+taskTime
	o.require(again || t.changed >= p.start || t.hold.reason == taskError, t.Key, "was written again after %s, as try %d of a pass", waited, t.tries+1)
}
