package openshift

import (
	"fmt"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// groundedRefusals holds when an update is refused only for something that stands against it.
func groundedRefusals(c *checker) {
	// lifted is when an objection may last have gone. An orchestrator needs a moment to notice.
	var lifted time.Duration
	const notice = 3 * time.Minute
	u := c.updates
	c.Watch(operatorKind, func(change kube.Change) {
		if conditionOf(change.Old, api.Upgradeable).status == isFalse && conditionOf(change.New, api.Upgradeable).status != isFalse {
			lifted = c.Now()
		}
	})
	u.onVersion = append(u.onVersion, func(old kube.Object, event sim.EventID) {
		if len(unmanaged(old)) > len(unmanaged(u.version)) || underWay(old) != underWay(u.version) {
			lifted = c.Now()
		}
		r, accepted := u.request, conditionOf(u.version, api.ReleaseAccepted)
		if r == nil || accepted.status != isFalse || accepted == conditionOf(old, api.ReleaseAccepted) || !mentions(accepted.message, r.version) ||
			c.Now()-max(lifted, u.objector.arose[gatesKey].At) < notice || c.Disturbed(c.Now()-invariants.Staleness, faults.Blinds) || len(u.objector.objections(r)) > 0 {
			return
		}
		f := u.wronglyRefused(r)
		f.Message, f.Causes = fmt.Sprintf("the update to %s was refused, although nothing forbade it%s", r, accepted.account()), append(f.Causes, event)
		c.Report(f)
	})
}
