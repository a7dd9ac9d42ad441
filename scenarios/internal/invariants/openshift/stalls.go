package openshift

import (
	"fmt"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Stalls finds what keeps the release in force from being applied. It
// looks no further than the first run level that is held.
func (u *updates) Stalls() (found []invariants.Finding) {
	t := u.target
	if t == nil || !underWay(u.version) {
		return nil
	}
	held := map[string]bool{} // the components of this level whose task is held
	for i := range t.tasks {
		task := &t.tasks[i]
		// A Job waits for every task before it, whatever their components, and so does all that follows it.
		if len(held) > 0 && (task.stage != t.tasks[i-1].stage || !t.release.Plain && (isJob(task) || isJob(&t.tasks[i-1]))) {
			break
		}
		if held[task.Component] || !u.managed(task.Manifest) {
			continue
		}
		if stalls, holds := t.diagnoseTask(i); holds {
			found, held[task.Component] = append(found, stalls...), !t.release.Plain || task.refusal != nil || u.Get(task.Key) == nil
		}
	}
	return found
}

// diagnoseTask reports whether a task holds the update, and why if the cluster shows it.
func (t *target) diagnoseTask(i int) (found []invariants.Finding, holds bool) {
	task := &t.tasks[i]
	live, w := t.Get(task.Key), t.Workloads.ByKey[task.Key]
	switch {
	case task.refusal != nil && t.Now()-task.refusal.last.Event.At < invariants.LongAgo:
		return []invariants.Finding{t.diagnoseRefusal(task)}, true
	case deletes(task.Manifest):
		// An orchestrator may take an unknown kind to mean that there is nothing to delete.
		if !t.served(task.Key) && mentions(conditionOf(t.updates.version, api.Failing).message, task.Key.Kind) {
			return []invariants.Finding{t.diagnoseUnknownKind(i)}, true
		}
	case invariants.KindOf(task.Key) == operatorKind && !createOnly(task.Manifest):
		return t.diagnoseOperator(i, live)
	case live == nil && !t.served(task.Key):
		return []invariants.Finding{t.diagnoseUnknownKind(i)}, true
	case createOnly(task.Manifest):
	case w != nil && invariants.Unfinished(w) != "" && (t.release.Plain || invariants.FailedDeployment(w.Object)):
		return []invariants.Finding{advice.ForRollout(t.Monitor, w)}, true
	case live != nil && invariants.FailedJob(live):
		return []invariants.Finding{{
			Subject: task.Key.String(), Causes: []sim.EventID{task.written}, Since: t.SinceLatest([]sim.EventID{task.written}),
			Message: "has failed, and the update cannot pass it", Advice: "Remove what made its pods fail, and delete the Job so that it runs again.",
		}}, true
	case live != nil && live.GetDeletionTimestamp() != nil && kube.TemplateOf(live) != nil:
		return []invariants.Finding{{
			Subject: task.Key.String(), Advice: "Let the deletion finish, so that it can be made again.",
			Message: invariants.Joined(", held by the finalizer ", "is being deleted", invariants.Listed(live.GetFinalizers())),
		}}, true
	}
	return nil, false
}

func (t *target) diagnoseRefusal(task *task) invariants.Finding {
	r := task.refusal
	f := invariants.Finding{
		Subject: task.Key.String(), Since: &r.first.At, Causes: []sim.EventID{t.accepted.Event, r.first.ID, r.last.Event.ID},
		Message: fmt.Sprintf("its %s from %s was refused %s: %s", r.last.Verb, task.File, invariants.Counted(r.count, "time"), r.last.Event.Note),
		Advice:  invariants.Joined(" ", "Correct the manifest, or remove the cause of the refusal.", advice.ForWebhook(r.last.Event.Note)),
	}
	if r.last.Before != nil && r.last.Object != nil {
		f.Message = invariants.Joined("; it differs from the live object in ", f.Message, invariants.Listed(invariants.ChangedFields(r.last.Before, r.last.Object)))
	}
	if r.last.Before != nil && advice.Immutable(r.last.Event.Note) {
		f.Advice = "That field cannot change, and an update never deletes an object to make it again. Keep the old value, " +
			"ship the object under a new name, or delete it by hand."
	}
	return f
}

// served reports whether the API server knows a kind.
func (u *updates) served(key sim.Key) bool {
	if _, builtIn := manifest.ClusterScoped(invariants.KindOf(key)); builtIn {
		return true
	}
	return slices.ContainsFunc(u.View.List(kube.CRDs, ""), func(crd kube.Object) bool { return defines(crd, key) })
}

func defines(crd kube.Object, key sim.Key) bool {
	return text(crd, "spec", "group") == key.Group && text(crd, "spec", "names", "kind") == key.Kind
}

func (t *target) diagnoseUnknownKind(i int) invariants.Finding {
	task := &t.tasks[i]
	f := invariants.Finding{
		Subject: task.Key.String(), Since: &t.accepted.At, Causes: []sim.EventID{t.accepted.Event},
		Message: fmt.Sprintf("cannot be applied from %s: no matches for kind %q in version %q", task.File, task.Key.Kind, task.Object.GetAPIVersion()),
		Advice:  "Ship the kind's CustomResourceDefinition in an earlier run level.",
	}
	for _, later := range t.tasks[i:] {
		if invariants.KindOf(later.Key) == kube.CRDs && defines(later.Object, task.Key) {
			f.Message += "; its CustomResourceDefinition comes later, in " + later.File + ", and is never reached"
			f.Advice = "Order the CustomResourceDefinition before the objects of its kind."
		}
	}
	return f
}

func (t *target) diagnoseOperator(i int, live kube.Object) (found []invariants.Finding, holds bool) {
	task := &t.tasks[i]
	state := operatorTrouble(task.Manifest, live)
	if state == "" {
		return nil, false
	}
	f := invariants.Finding{
		Subject: task.Key.String(), Since: &t.accepted.At, Causes: []sim.EventID{t.accepted.Event},
		Message: "the update waits for this operator, which " + state, Advice: "Repair the operator. Its conditions say what it needs.",
	}
	var overridden []string
	for _, earlier := range t.tasks[:i] {
		w := t.Workloads.ByKey[earlier.Key]
		switch {
		case earlier.Component != task.Component || w == nil:
		case t.overridden(earlier.Key):
			overridden = append(overridden, earlier.Key.String())
		case invariants.Unfinished(w) != "" && !createOnly(earlier.Manifest):
			rollout := advice.ForRollout(t.Monitor, w)
			rollout.Message += "; the update waits for " + task.Key.String()
			found = append(found, rollout)
		}
	}
	if len(overridden) > 0 {
		f.Message += "; an override leaves " + invariants.Listed(overridden) + " unmanaged, so the new version is never rolled out"
		f.Advice, f.Edits = "Remove the override from the ClusterVersion.", advice.Patching(versionKey, `{"spec":{"overrides":null}}`)
		f.Causes = append(f.Causes, t.objector.arose[versionKey].Event)
		return append(found, f), true
	}
	if task.Key.Name == "machine-config" && (len(t.Blockers()) > 0 || len(t.NodeStrategy.Stalls()) > 0) {
		return found, true // it only waits for the nodes
	}
	if len(found) == 0 {
		found = append(found, f)
	}
	return found, true
}

// acceptedUnlessForbidden is the part of update-finishes that is about preconditions.
func acceptedUnlessForbidden(c *checker) {
	c.AtEnd(func() {
		ended := c.Outcome == invariant.Blocked || c.Outcome == invariant.Stuck
		if r := c.updates.request; ended && r != nil && len(c.updates.objector.objections(r)) == 0 {
			c.Report(c.Excused(c.updates.wronglyRefused(r)))
		}
	})
}

func (u *updates) wronglyRefused(r *request) invariants.Finding {
	return invariants.Finding{
		Subject: versionKey.String(), Topic: "refused", Since: &r.made.At, Causes: []sim.EventID{r.made.Event},
		Message: fmt.Sprintf("the update to %s was never accepted, although nothing forbids it%s", r, conditionOf(u.version, api.ReleaseAccepted).account()),
		Advice:  "The orchestrator must check a refused update again when its cause has gone, and Upgradeable=False must not hold back a patch update.",
	}
}

// State implements [invariants.Updater].
func (u *updates) State() (subject, state string) {
	if t := u.target; t != nil && underWay(u.version) {
		for i := range t.tasks {
			if task := &t.tasks[i]; !task.done && u.managed(task.Manifest) && distance(task.Manifest, u.Get(task.Key)) > 0 {
				state = fmt.Sprintf("%s (%s) is not applied", task.Key, task.File)
				break
			}
		}
	}
	if says := conditionOf(u.version, api.Progressing).message; says != "" {
		state = invariants.Joined("; ", state, "status says: "+says)
	}
	return versionKey.String(), state
}

func isJob(task *task) bool {
	return task.Key.Group == kube.Jobs.Group && task.Key.Kind == kube.Jobs.Kind
}
