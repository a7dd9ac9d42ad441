package openshift

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// target is the release in force, and what the API has shown of each of its manifests.
type target struct {
	*updates
	release *payload.Release
	// accepted has no event if the release was in force from the start.
	accepted invariants.Moment
	index    map[sim.Key]int
	tasks    []task
	// operators are the tasks of the ClusterOperators that an update waits for.
	operators []int
	// claimed is the write that reported the release complete.
	claimed sim.EventID

	freshTried bool
	freshView  kube.View
	freshErr   error
}

type task struct {
	*payload.Manifest
	// stage numbers the run levels in load order.
	stage int
	// done is set once the task is seen to be done, or it can no longer be told
	// whether it was: its object was overridden, or changed by someone else.
	done bool
	// written is the orchestrator's last write that took effect.
	written sim.EventID
	// refusal is its unbroken series of refused writes, if the last was one.
	refusal *refusal
	// reported is when an operator first had the manifest's versions.
	reported time.Duration
}

type refusal struct {
	first sim.Event
	last  kube.Exchange
	count int
}

func newTarget(u *updates, release *payload.Release, accepted sim.EventID) *target {
	if release == nil {
		return nil
	}
	t := &target{
		updates: u, release: release, accepted: invariants.Moment{At: u.Now(), Event: accepted},
		index: make(map[sim.Key]int, len(release.Manifests)), tasks: make([]task, len(release.Manifests)),
	}
	stage := 0
	for i, m := range release.Manifests {
		if i > 0 && !release.Plain && (m.Level == "" || m.Level != release.Manifests[i-1].Level) {
			stage++
		}
		t.tasks[i] = task{Manifest: m, stage: stage, done: !u.managed(m)}
		if earlier, twice := t.index[m.Key]; twice {
			t.tasks[earlier].done, t.tasks[i].done = true, true
		}
		t.index[m.Key] = i
		if invariants.KindOf(m.Key) == operatorKind && !createOnly(m) && !deletes(m) {
			t.operators = append(t.operators, i)
			t.look(i, u.Get(m.Key))
		}
	}
	return t
}

func (t *target) name() string { return cmp.Or(t.release.Version, "the release") }

func (t *target) versionChanged(change kube.Change) {
	if change.Old == nil || change.Old.GetGeneration() == change.New.GetGeneration() || len(list(change.New, "spec", "overrides")) == 0 {
		return
	}
	for i := range t.tasks {
		t.tasks[i].done = t.tasks[i].done || t.overridden(t.tasks[i].Key)
	}
}

// look notes whether an operator reports the versions of its manifest.
func (t *target) look(i int, operator kube.Object) {
	if task := &t.tasks[i]; !task.done && len(unreported(task.Manifest, operator)) == 0 {
		task.done, task.reported = true, t.Now()
	}
}

// unreported lists the versions in an operator's manifest that it does not have.
func unreported(m *payload.Manifest, operator kube.Object) (missing []string) {
	live := list(operator, "status", "versions")
	for _, want := range list(m.Object, "status", "versions") {
		name, version := text(want, "name"), text(want, "version")
		if !slices.ContainsFunc(live, func(have any) bool { return text(have, "name") == name && text(have, "version") == version }) {
			missing = append(missing, strings.TrimSuffix("version "+version+" of "+name, " of operator"))
		}
	}
	return missing
}

func (t *target) requested(exchange kube.Exchange) {
	i, ours := t.index[exchange.Event.Key]
	if !ours {
		return
	}
	task := &t.tasks[i]
	if exchange.Kind == operatorKind {
		t.look(i, t.Get(task.Key))
		return
	}
	if exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus || exchange.Kind == versionKind {
		return
	}
	orchestrated := t.ByUpdater(exchange.Event) && exchange.Verb != kube.Evict
	switch {
	case orchestrated && exchange.Event.Code >= 400:
		if task.refusal == nil {
			task.refusal = &refusal{first: exchange.Event}
		}
		task.refusal.last = exchange
		task.refusal.count++
		return
	case orchestrated && task.refusal != nil:
		for _, handle := range t.onMended {
			handle(i)
		}
		task.refusal = nil
	}
	if len(exchange.Changes) == 0 {
		return
	}
	if orchestrated {
		task.written = exchange.Event.ID
	}
	if task.done {
		return
	}
	after := t.Get(task.Key)
	left := distance(task.Manifest, after)
	gained := distance(task.Manifest, exchange.Before) - left
	if orchestrated && gained > 0 && !t.another(task.Key, exchange.Before, after, left) {
		for _, handle := range t.onApply {
			handle(i, exchange.Event)
		}
	}
	task.done = orchestrated || gained != 0 || after == nil
}

// another reports whether a write is as well explained by a release that an
// orchestrator may still be applying, after a retarget or a restart. left is
// the distance to the target's manifest after the write.
func (t *target) another(key sim.Key, before, after kube.Object, left int) bool {
	releases := t.earlier
	if r := t.request; r != nil && r.release != nil {
		releases = append(slices.Clip(releases), r.release)
	}
	return slices.ContainsFunc(releases, func(release *payload.Release) bool {
		other := t.manifestIn(release, key)
		if release == t.release || other == nil {
			return false
		}
		otherLeft := distance(other, after)
		return otherLeft <= left && distance(other, before) > otherLeft
	})
}

func (u *updates) manifestIn(release *payload.Release, key sim.Key) *payload.Manifest {
	index := u.manifests[release]
	if index == nil {
		index = make(map[sim.Key]*payload.Manifest, len(release.Manifests))
		for _, m := range release.Manifests {
			index[m.Key] = m
		}
		u.manifests[release] = index
	}
	return index[key]
}

// undone says what shows that a task is not done, or nothing if the cluster
// does not show it. An object that merely differs may be as far as a merge goes.
func (t *target) undone(i int) string {
	switch task := &t.tasks[i]; {
	case task.done || deletes(task.Manifest) || invariants.KindOf(task.Key) == versionKind:
	case invariants.KindOf(task.Key) == operatorKind:
		if missing := unreported(task.Manifest, t.Get(task.Key)); len(missing) > 0 && !createOnly(task.Manifest) {
			return "had not reported " + invariants.Listed(missing)
		}
	case t.Get(task.Key) == nil:
		return "did not exist"
	case task.refusal != nil && distance(task.Manifest, t.Get(task.Key)) > 0:
		return "had been refused by the API server"
	}
	return ""
}

func (t *target) lastWrite(key sim.Key) sim.EventID {
	if i, ok := t.index[key]; ok {
		return t.tasks[i].written
	}
	return 0
}

// fresh returns a fresh install of the release, or nil if there is none.
func (t *target) fresh() kube.View {
	if !t.freshTried && t.in.Fresh != nil {
		t.freshTried = true
		t.freshView, t.freshErr = t.in.Fresh(t.release)
	}
	if t.freshErr != nil {
		return nil
	}
	return t.freshView
}
