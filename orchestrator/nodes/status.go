package nodes

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/api"
)

// tally is a pool's nodes, counted.
type tally struct {
	status api.MachineConfigPoolStatus
	done   bool
	// failure is the complaint of the first degraded node.
	failure string
}

func (c *controller) count(p *pool) tally {
	var t tally
	s := &t.status
	doubted := false
	for _, m := range c.machinesOf(p) {
		s.MachineCount++
		updated := !p.pending(m) && !m.updating() && !m.degraded
		if updated {
			s.UpdatedMachineCount++
		}
		if m.unavailable() {
			s.UnavailableMachineCount++
		} else if updated {
			s.ReadyMachineCount++
		}
		if m.degraded {
			if s.DegradedMachineCount++; t.failure == "" {
				t.failure = fmt.Sprintf("Node %s is reporting: %q", m.node.Name, m.reason)
			}
		}
		doubted = doubted || m.doubtUntil > c.kernel.Elapsed()
	}
	// An update ends when its nodes are back. One that goes down later does not reopen it.
	back := s.UnavailableMachineCount == 0 || p.Status.Configuration == p.Spec.Configuration
	t.done = s.UpdatedMachineCount == s.MachineCount && back && !doubted && p.invalid == "" && p.overlap == ""
	return t
}

// publish writes the pool's status, unless that is as it should be.
func (c *controller) publish(p *pool) error {
	t := c.count(p)
	status := t.status
	status.ObservedGeneration, status.Configuration = p.Generation, p.Status.Configuration
	var updated, updating string
	switch awaited := c.awaited(p); {
	case t.done:
		status.Configuration, updated = p.Spec.Configuration, "All nodes are updated with "+p.target()
	case p.Spec.Paused || p.invalid != "":
	case awaited != "":
		updating = fmt.Sprintf("Waiting for pool %s before updating to %s", awaited, p.target())
	default:
		updating = "All nodes are updating to " + p.target()
	}
	status.Conditions = []api.Condition{
		c.condition(p, api.PoolUpdated, updated),
		c.condition(p, api.PoolUpdating, updating),
		c.condition(p, api.PoolNodeDegraded, t.failure),
		c.condition(p, api.Degraded, cmp.Or(p.invalid, p.overlap, t.failure)),
	}
	if fieldpath.Same(&status, &p.Status) {
		return nil
	}
	next := p.MachineConfigPool
	next.Status = status
	object, err := convert.To(&next)
	if err != nil {
		return err
	}
	c.kernel.Explain(fmt.Sprintf("%d of %d nodes updated", status.UpdatedMachineCount, status.MachineCount))
	if object, err = c.Dynamic.Resource(api.MachineConfigPools).UpdateStatus(c.ctx, object, metav1.UpdateOptions{}); err != nil {
		return err
	}
	p.ResourceVersion, p.Status = object.GetResourceVersion(), status
	return nil
}

// condition is true if it has a message.
func (c *controller) condition(p *pool, conditionType, message string) api.Condition {
	status := metav1.ConditionFalse
	if message != "" {
		status = metav1.ConditionTrue
	}
	condition := api.FindCondition(p.Status.Conditions, conditionType)
	if condition.Status != status {
		condition.LastTransitionTime = metav1.NewTime(c.kernel.Now().Truncate(time.Second))
	}
	condition.Status, condition.Reason, condition.Message = status, "", message
	return condition
}
