package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

const deleteAnnotation = "release.openshift.io/delete"

// task is a manifest of the release in force, and what is known of its object.
type task struct {
	*payload.Manifest
	kind string
	n    int
	// stretch counts the Jobs' borders before it, level its run level, and run its component in that.
	stretch, level, run          int
	skipped, createOnly, deletes bool

	// defaulted is the manifest as it is merged, or nil until that is needed.
	defaulted tree

	// hold is what its gate finds, and changed when that last became so.
	hold    hold
	changed time.Duration
	// seen is its last change of any kind, and failed when it last ceased to be an error.
	seen, failed time.Duration
	// unchecked is set until the object is seen to need no merge.
	unchecked bool
	// wasGone is set once it has been missing. A release deletes an object only once.
	wasGone bool
	// written is the orchestrator's last write to it, and tries its refusals in that pass.
	written sim.Event
	refusal error
	tries   int

	wait wait
	// told is the last that the trace said of it, and toldLate is set if the goal had moved by then.
	told     sim.Event
	toldLate bool
}

// plan makes the tasks of a release that has come into force.
func (o *orchestrator) plan(release *payload.Release) {
	o.tasks, o.byKey = nil, map[sim.Key]*task{}
	if release == nil {
		return
	}
	previous := &task{Manifest: &payload.Manifest{}}
	for i, m := range release.Manifests {
		t := &task{Manifest: m, kind: invariants.KindOf(m.Key).String(), n: i + 1, stretch: previous.stretch, level: previous.level, run: previous.run}
		t.createOnly = strings.EqualFold(t.annotation("release.openshift.io/create-only"), "true")
		t.deletes = t.annotation(deleteAnnotation) != ""
		if t.kind == "Job.batch" || previous.kind == "Job.batch" {
			t.stretch++
		}
		if t.stretch != previous.stretch || t.Level == "" || t.Level != previous.Level {
			t.level++
		}
		if t.level != previous.level || t.Component != previous.Component {
			t.run++
		}
		t.hold, t.changed, t.unchecked, t.wasGone = o.gate(t), o.now(), true, o.get(t.Key) == nil
		t.wait.looked, t.failed = never, never
		o.tasks, o.byKey[m.Key], previous = append(o.tasks, t), t, t
	}
	o.judgePlan(release)
}

// after reports whether a task must wait for an earlier one.
func (t *task) after(earlier *task, mode string) bool {
	return earlier.run == t.run || earlier.stretch < t.stretch || mode == updating && earlier.level < t.level
}

func (t *task) isOperator() bool {
	return invariants.KindOf(t.Key) == api.ClusterOperatorKind.GroupKind()
}

func (t *task) annotation(name string) string { return annotation(t.Manifest, name) }

func annotation(m *payload.Manifest, name string) string {
	annotations, _ := at(m.Object.Object, "metadata.annotations").(tree)
	value, _ := annotations[name].(string)
	return value
}

func capabilitiesOf(m *payload.Manifest) []string {
	return strings.FieldsFunc(annotation(m, "capability.openshift.io/name"), func(r rune) bool { return r == '+' })
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func (t *task) included(capabilities, gates []string) bool {
	for gate := range strings.FieldsSeq(strings.ReplaceAll(t.annotation("release.openshift.io/feature-gate"), ",", " ")) {
		if name, off := strings.CutPrefix(gate, "-"); gates != nil && slices.Contains(gates, name) == off {
			return false
		}
	}
	return subset(capabilitiesOf(t.Manifest), capabilities)
}

func (t *task) overridden(overrides []api.Override) bool {
	first := slices.IndexFunc(overrides, func(o api.Override) bool {
		group := o.Group == t.Key.Group || o.Group == t.Object.GetAPIVersion()
		return group && o.Kind == t.Key.Kind && o.Name == t.Key.Name && (t.Key.Namespace == "" || o.Namespace == t.Key.Namespace)
	})
	return first >= 0 && overrides[first].Unmanaged
}

func (o *orchestrator) objectChanged(t *task, write sim.Event, edited bool) {
	t.unchecked = t.unchecked || edited
	t.seen, t.wasGone = o.now(), t.wasGone || o.get(t.Key) == nil
	if p := o.pass; p != nil && p.judged && t.wait.looked == p.start && t.wait.reason == rollingOut {
		o.hurry()
	}
	if now := o.gate(t); now != t.hold {
		if t.hold.reason == taskError {
			t.failed = o.now()
		}
		t.hold, t.changed = now, o.now()
		o.upset()
	}
	if t.hold.reason == rollingOut || o.goal.release.Plain {
		o.mayHurry = true
	}
	if p := o.pass; p == nil || !p.succeeded || !edited || write.Actor == o.Actor || t.skipped || t.deletes {
		return
	}
	if live := o.get(t.Key); live == nil {
		o.awaitRepair()
	} else if _, needed := o.merge(t, live); needed {
		o.awaitRepair()
	}
}
