package invariants

import (
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// longAgo is well past every pause between retries.
const longAgo = 20 * time.Minute

// updateFinishes holds when an update that nothing forbids is accepted and
// completes. A hang is traced to the objects that cause it.
func updateFinishes(j *judge) {
	j.finishing = j
	j.AtEnd(func() {
		if j.outcome == invariant.Crashed {
			return
		}
		j.Checked("update")
		reportPausedPools(j)
		if j.outcome == invariant.Completed {
			return
		}
		before := len(j.book.entries)
		if j.outcome == invariant.Stuck {
			j.reportBlockers()
			for _, f := range slices.Concat(j.stalledPools(), j.stalledRelease()) {
				if j.blockages[f.subject] == nil {
					j.report(j.excusedHang(f))
				}
			}
		}
		if r := j.updates.request; r != nil && len(j.objector.objections(r)) == 0 {
			j.report(j.excused(j.wronglyRefused(r)))
		}
		if j.outcome == invariant.Stuck && len(j.book.entries) == before {
			j.report(j.excusedHang(j.unexplainedHang()))
		}
	})
}

// excusedHang makes a warning of a hang while the input itself holds the update back.
func (p *Panel) excusedHang(f finding) finding {
	if master := p.in.View.Get(poolKind, "", api.MasterPool); !f.warning && paused(master) && poolHasWork(master) {
		f.warning = true
		f.message += "; not a violation, since the control-plane pool is paused"
	}
	return p.excused(f)
}

func paused(pool kube.Object) bool { return field(pool, "spec", "paused") == true }

const unpause = `{"spec":{"paused":false}}`

func reportPausedPools(j *judge) {
	for _, pool := range j.in.View.List(poolKind, "") {
		if paused(pool) && poolHasWork(pool) {
			key := kube.KeyOf(pool)
			j.report(finding{
				kind: pausedPoolWarning, warning: true, subject: key.String(), edits: patching(key, unpause),
				message: fmt.Sprintf("is paused, with %d of %s updated", number(pool, "status", "updatedMachineCount"), counted(number(pool, "status", "machineCount"), "node")),
				advice:  "Unpause the pool and let it finish. Nodes that fall too far behind block a later update.",
			})
		}
	}
}

func (p *Panel) wronglyRefused(r *request) finding {
	return finding{
		subject: versionKey.String(), topic: "refused", since: &r.made.at, causes: []sim.EventID{r.made.event},
		message: fmt.Sprintf("the update to %s was never accepted, although nothing forbids it%s", r, conditionOf(p.updates.version, api.ReleaseAccepted).account()),
		advice:  "The orchestrator must check a refused update again when its cause has gone, and Upgradeable=False must not hold back a patch update.",
	}
}

func (p *Panel) unexplainedHang() finding {
	f := finding{
		subject: versionKey.String(), message: "the update makes no progress, and nothing in the cluster holds it back",
		advice: "The orchestrator has stopped working. Its last request shows where.",
	}
	if t := p.updates.target; t != nil && underWay(p.updates.version) {
		for i := range t.tasks {
			if task := &t.tasks[i]; !task.done && p.updates.managed(task.Manifest) && gap(task.Manifest, p.get(task.Key)) > 0 {
				f.message += fmt.Sprintf("; %s (%s) is not applied", task.Key, task.File)
				break
			}
		}
	}
	if says := conditionOf(p.updates.version, api.Progressing).message; says != "" {
		f.message += "; status says: " + says
	}
	for id := p.moment().event; id > 0; id-- {
		if event := p.event(id); event.Code != 0 && orchestrates(event.Actor) {
			f.causes, f.since = []sim.EventID{id}, &event.At
			break
		}
	}
	return f
}
