package invariants

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// raceWindow is how long after an objection arises an acceptance may still be on its way.
const raceWindow = 30 * time.Second

const refuseAdvice = "The orchestrator must check every precondition before it accepts an update, and write nothing of it until then. " +
	"To go ahead regardless, an administrator sets force."

// blockedNeverStarts holds when an unforced update is not accepted while it must
// be refused, and until then nothing of it is written and no node cordoned for it.
func blockedNeverStarts(j *judge) {
	u := j.updates
	report := func(r *request, topic, what string, event sim.EventID, node string) {
		binding := j.objector.binding(r)
		if len(binding) == 0 {
			return
		}
		f := finding{subject: versionKey.String(), topic: topic, node: node, advice: refuseAdvice, causes: []sim.EventID{r.made.event, event}}
		var words []string
		for _, o := range binding {
			words, f.causes = append(words, o.words), append(f.causes, o.arose.event)
		}
		f.message = fmt.Sprintf("%s, although it must be refused: %s", what, listed(words))
		j.report(f)
	}
	u.onVersion = append(u.onVersion, func(kube.Object, sim.EventID) {
		if r := u.request; r != nil && !r.force {
			j.Checked(r.String())
		}
	})
	u.onAccept = append(u.onAccept, func(r *request, event sim.EventID) {
		report(r, "accepted", fmt.Sprintf("the update to %s was accepted", r), event, "")
	})
	j.OnRequest(func(exchange kube.Exchange) {
		r := u.request
		if r == nil || r.force || r.release == nil || len(exchange.Changes) == 0 || !orchestrates(exchange.Event.Actor) {
			return
		}
		key := exchange.Event.Key
		if old, ok := exchange.Before.(*corev1.Node); ok {
			if node := kube.Nodes.Get(j.in.View, "", key.Name); node != nil && node.Spec.Unschedulable && !old.Spec.Unschedulable && !j.nodesHaveWork() {
				report(r, "cordoned", fmt.Sprintf("%s was cordoned for the update to %s", key.Name, r), exchange.Event.ID, key.Name)
			}
		} else if j.belongsOnlyTo(r, exchange) {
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
		case found.arose.event > r.made.event:
			// It may have been accepted just before, with the news held up.
			return o.now()-found.arose.at <= raceWindow || o.disturbed(r.made.at, blindingFaults)
		case found.holder == versionKey:
			return false // the request came in the same object
		case found.holder == sim.Key{}:
			// The status may be behind the orchestrator's own knowledge.
			return o.disturbed(r.made.at-staleness, blindingFaults) && underWay(o.updates.version) && o.updates.inForce() == r.from
		}
		return o.disturbed(max(found.arose.at, o.began.at)-staleness, staleFaults)
	})
}

// belongsOnlyTo reports whether a write is of the requested release, and of no
// release that was ever in force.
func (p *Panel) belongsOnlyTo(r *request, exchange kube.Exchange) bool {
	key := exchange.Event.Key
	m := p.manifestIn(r.release, key)
	if m == nil || key == versionKey || exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus {
		return false
	}
	after := p.get(key)
	if progress(m, exchange.Before, after) <= 0 || slices.Contains(p.updates.earlier, r.release) {
		return false
	}
	releases := p.updates.earlier
	if t := p.updates.target; t != nil {
		releases = append(slices.Clip(releases), t.release)
	}
	return !slices.ContainsFunc(releases, func(release *payload.Release) bool {
		other := p.manifestIn(release, key)
		return other != nil && (progress(other, exchange.Before, after) > 0 || p.restoresDefaults(release, exchange.Before, after))
	})
}

// restoresDefaults reports whether a write set only what a fresh install has,
// as one does that resets a field which the manifest leaves out.
func (p *Panel) restoresDefaults(release *payload.Release, before, after kube.Object) bool {
	if before == nil || after == nil || p.in.Fresh == nil {
		return false
	}
	view, err := p.in.Fresh(release)
	if err != nil {
		return false
	}
	fresh := view.Get(kube.KindOf(after), after.GetNamespace(), after.GetName())
	if fresh == nil {
		return false
	}
	differing := fieldpath.Paths(essence(after), essence(fresh))
	return !slices.ContainsFunc(fieldpath.Paths(essence(before), essence(after)), func(changed string) bool {
		return slices.ContainsFunc(differing, func(path string) bool { return under(changed, path) || under(path, changed) })
	})
}

// nodesHaveWork reports whether an earlier update still has nodes to update.
func (p *Panel) nodesHaveWork() bool {
	return underWay(p.updates.version) || slices.ContainsFunc(p.in.View.List(poolKind, ""), poolHasWork)
}

func poolHasWork(pool kube.Object) bool {
	return text(pool, "spec", "configuration", "name") != text(pool, "status", "configuration", "name") ||
		number(pool, "status", "updatedMachineCount") < number(pool, "status", "machineCount")
}
