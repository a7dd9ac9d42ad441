package openshift

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// raceWindow is how long after an objection arises an acceptance may still be on its way.
const raceWindow = 30 * time.Second

const refuseAdvice = "The orchestrator must check every precondition before it accepts an update, and write nothing of it until then. " +
	"To go ahead regardless, an administrator sets force."

// blockedNeverStarts holds when an unforced update is not accepted while it must
// be refused, and until then nothing of it is written and no node cordoned for it.
func blockedNeverStarts(c *checker) {
	u := c.updates
	report := func(r *request, topic, what string, event sim.EventID, node string) {
		binding := c.updates.objector.binding(r)
		if len(binding) == 0 {
			return
		}
		f := invariants.Finding{Subject: versionKey.String(), Topic: topic, Node: node, Advice: refuseAdvice, Causes: []sim.EventID{r.made.Event, event}}
		var words []string
		for _, o := range binding {
			words, f.Causes = append(words, o.words), append(f.Causes, o.arose.Event)
		}
		f.Message = fmt.Sprintf("%s, although it must be refused: %s", what, invariants.Listed(words))
		c.Report(f)
	}
	u.onVersion = append(u.onVersion, func(kube.Object, sim.EventID) {
		if r := u.request; r != nil && !r.force {
			c.Checked(r.String())
		}
	})
	u.onAccept = append(u.onAccept, func(r *request, event sim.EventID) {
		report(r, "accepted", fmt.Sprintf("the update to %s was accepted", r), event, "")
	})
	c.OnRequest(func(exchange kube.Exchange) {
		r := u.request
		if r == nil || r.force || r.release == nil || len(exchange.Changes) == 0 || !c.ByUpdater(exchange.Event) {
			return
		}
		key := exchange.Event.Key
		if old, ok := exchange.Before.(*corev1.Node); ok {
			if node := kube.Nodes.Get(c.View, "", key.Name); node != nil && node.Spec.Unschedulable && !old.Spec.Unschedulable && !c.updates.nodesHaveWork() {
				report(r, "cordoned", fmt.Sprintf("%s was cordoned for the update to %s", key.Name, r), exchange.Event.ID, key.Name)
			}
		} else if c.updates.belongsOnlyTo(r, exchange) {
			report(r, "written", fmt.Sprintf("%s was written for the update to %s", key, r), exchange.Event.ID, "")
		}
	})
}

// binding returns the objections to a request that an orchestrator cannot have missed.
func (o *objector) binding(r *request) []objection {
	return slices.DeleteFunc(o.objections(r), func(found objection) bool {
		switch {
		case found.optional:
			return true
		case found.arose.Event > r.made.Event:
			// It may have been accepted just before, with the news held up.
			return o.Now()-found.arose.At <= raceWindow || o.Disturbed(r.made.At, faults.Blinds)
		case found.holder == versionKey:
			return false // the request came in the same object
		case found.holder == sim.Key{}:
			// The status may be behind the orchestrator's own knowledge.
			return o.Disturbed(r.made.At-invariants.Staleness, faults.Blinds) && underWay(o.version) && o.inForce() == r.from
		}
		return o.Disturbed(max(found.arose.At, o.Began.At)-invariants.Staleness, faults.Lags)
	})
}

// belongsOnlyTo reports whether a write is of the requested release, and of no
// release that was ever in force.
func (u *updates) belongsOnlyTo(r *request, exchange kube.Exchange) bool {
	key := exchange.Event.Key
	m := u.manifestIn(r.release, key)
	if m == nil || key == versionKey || exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus {
		return false
	}
	after := u.Get(key)
	if progress(m, exchange.Before, after) <= 0 || slices.Contains(u.earlier, r.release) {
		return false
	}
	releases := u.earlier
	if t := u.target; t != nil {
		releases = append(slices.Clip(releases), t.release)
	}
	return !slices.ContainsFunc(releases, func(release *payload.Release) bool {
		other := u.manifestIn(release, key)
		return other != nil && (progress(other, exchange.Before, after) > 0 || u.restoresDefaults(release, exchange.Before, after))
	})
}

// restoresDefaults reports whether a write set only what a fresh install has,
// as one does that resets a field which the manifest leaves out.
func (u *updates) restoresDefaults(release *payload.Release, before, after kube.Object) bool {
	if before == nil || after == nil || u.in.Fresh == nil {
		return false
	}
	view, err := u.in.Fresh(release)
	if err != nil {
		return false
	}
	fresh := view.Get(kube.KindOf(after), after.GetNamespace(), after.GetName())
	if fresh == nil {
		return false
	}
	differing := fieldpath.Paths(invariants.Essence(after), invariants.Essence(fresh))
	return !slices.ContainsFunc(fieldpath.Paths(invariants.Essence(before), invariants.Essence(after)), func(changed string) bool {
		return slices.ContainsFunc(differing, func(path string) bool { return invariants.Under(changed, path) || invariants.Under(path, changed) })
	})
}

// nodesHaveWork reports whether an earlier update still has nodes to update.
func (u *updates) nodesHaveWork() bool {
	return underWay(u.version) || slices.ContainsFunc(u.View.List(poolKind, ""), poolHasWork)
}
