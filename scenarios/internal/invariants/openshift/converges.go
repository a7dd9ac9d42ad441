package openshift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/sim"
)

// converges holds when the release's objects end as a fresh install would make them.
func converges(c *checker) {
	watchUnmanaged(c)
	c.AtEnd(func() {
		t := c.updates.completed()
		if t == nil {
			return
		}
		if t.fresh() == nil {
			if t.freshErr != nil {
				c.Report(invariants.Finding{Kind: invariants.NotChecked, Warning: true, Subject: versionKey.String(), Message: "was not compared with a fresh install: " + t.freshErr.Error()})
			}
			return
		}
		for i := range t.tasks {
			task := &t.tasks[i]
			if kind := invariants.KindOf(task.Key); t.index[task.Key] == i && kind != versionKind && kind != operatorKind && c.updates.managed(task.Manifest) {
				compareObject(c, t, task)
			}
		}
		reportLeftovers(c, t)
	})
}

// watchUnmanaged catches a write to an object that an override leaves alone, as a fresh install would.
func watchUnmanaged(c *checker) {
	edited := c.Began.At - raceWindow - 1
	c.updates.onVersion = append(c.updates.onVersion, func(old kube.Object, _ sim.EventID) {
		if !fieldpath.Equal(field(old, "spec", "overrides"), field(c.updates.version, "spec", "overrides")) {
			edited = c.Now()
		}
	})
	c.OnRequest(func(exchange kube.Exchange) {
		key := exchange.Event.Key
		if len(exchange.Changes) > 0 && key != versionKey && c.updates.overridden(key) && c.ByUpdater(exchange.Event) &&
			c.updates.manifestOf(key) != nil && c.Now()-edited > raceWindow && !c.Disturbed(edited-invariants.Staleness, faults.Blinds) {
			c.Report(invariants.Finding{
				Subject: key.String(), Topic: "unmanaged", Causes: []sim.EventID{exchange.Event.ID},
				Message: "was written by " + exchange.Event.Actor + ", although an override leaves it unmanaged",
				Advice:  "The orchestrator must skip an unmanaged manifest whole, and not even create it ahead of its task.",
			})
		}
	})
}

func compareObject(c *checker, t *target, task *task) {
	live, fresh := c.Get(task.Key), t.fresh().Get(invariants.KindOf(task.Key), task.Key.Namespace, task.Key.Name)
	f := invariants.Finding{Subject: task.Key.String(), Causes: []sim.EventID{task.written}}
	f.Since = c.SinceLatest(f.Causes)
	if deletes(task.Manifest) {
		c.Checked(f.Subject)
		if live != nil {
			f.Message, f.Advice = "is still there, although "+task.File+" deletes it", "Delete it by hand."
			if task.done || live.GetDeletionTimestamp() != nil {
				f.Kind, f.Warning = invariants.Drift, true
			}
			c.Report(c.Excused(f))
		}
		return
	}
	if fresh == nil {
		return
	}
	c.Checked(f.Subject)
	if live == nil {
		f.Message, f.Advice = "does not exist, although "+task.File+" has it", "The orchestrator must apply every manifest that no override or capability leaves out."
		c.Report(c.Excused(f))
		return
	}
	var wrong, drifted []fieldpath.Difference
	for _, d := range fieldpath.Diff(invariants.Essence(live), invariants.Essence(fresh)) {
		d.Old, d.New = invariants.OrEmpty(d.Old, live, d.Path), invariants.OrEmpty(d.New, fresh, d.Path)
		switch verdict := judgeField(task.Manifest, live, fresh, d); {
		case verdict == ignored, omittedZero(d):
		case verdict == drifts || createOnly(task.Manifest):
			drifted = append(drifted, d)
		default:
			wrong = append(wrong, d)
		}
	}
	if len(drifted) > 0 {
		drift := invariants.WithDifferences(f, task.Key, drifted)
		drift.Kind, drift.Warning = invariants.Drift, true
		drift.Advice = "An update does not remove or merge these fields. If that matters, edit the object, or delete it so that it is made again."
		if createOnly(task.Manifest) {
			drift.Advice = "It is create-only, so an update never changes it. If that matters, edit the object, or delete it so that it is made again."
		}
		c.Report(drift)
	}
	if len(wrong) > 0 {
		f = invariants.WithDifferences(f, task.Key, wrong)
		f.Advice = "An update must bring these fields to what " + task.File + " says. To repair a cluster, delete the object: it is made again, clean."
		c.Report(c.Excused(f))
	}
	if w := c.Workloads.ByKey[task.Key]; w != nil && !createOnly(task.Manifest) && !c.Churning(w) && invariants.Unfinished(w) != "" {
		rollout := advice.ForRollout(c.Monitor, w)
		rollout.Topic, rollout.Warning = "rollout", w.Old && !w.WholeAtStart
		c.Report(c.Excused(rollout))
	}
}

// reportLeftovers warns of the objects of earlier releases that the target omits.
func reportLeftovers(c *checker, t *target) {
	seen := map[sim.Key]bool{}
	for _, release := range slices.Backward(c.updates.earlier) {
		for _, m := range release.Manifests {
			if _, kept := t.index[m.Key]; kept || seen[m.Key] || deletes(m) || c.Get(m.Key) == nil {
				continue
			}
			seen[m.Key] = true
			c.Report(invariants.Finding{
				Kind: invariants.Drift, Warning: true, Subject: m.Key.String(),
				Message: fmt.Sprintf("is left behind: %s had it, and %s does not", m.File, t.name()),
				Advice:  "An update never removes what a release only omits. Delete it by hand, or ship it with the annotation release.openshift.io/delete.",
			})
		}
	}
}

// omittedZero reports whether a zero is only absent, as it is from what a typed client wrote.
func omittedZero(d fieldpath.Difference) bool {
	return d.Old == "" && d.New == "0" && !strings.Contains(d.Path, "data") && !invariants.Under(d.Path, "metadata", "spec")
}
