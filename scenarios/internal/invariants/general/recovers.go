package general

import (
	"fmt"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/invariant"
)

// recovers holds when each workload that was whole at the start is whole at the end.
func recovers(c *invariants.Checker) {
	c.AtEnd(func() {
		if c.Outcome == invariant.Crashed {
			return // the run was cut short
		}
		for _, w := range c.Workloads.All() {
			if w.Retired {
				continue
			}
			if w.WholeAtStart && w.AtStart > 0 {
				c.Checked(w.Subject)
			}
			switch {
			case c.Churning(w):
			case w.Whole():
				if w.UnreadyAtStart && len(w.Pods) > w.Serving {
					a := c.Workloads.Diagnose(w)
					c.Report(invariants.Finding{
						Warning: true, Subject: w.Subject, Advice: advice.ForPod(a), Causes: a.Causes,
						Message: invariants.Joined(": ", "is whole, but has a further pod that is not ready, as it had before the update", a.Words),
					})
				}
			case w.Bare() && len(w.Pods) == 0:
				reportLostPod(c, w)
			case w.WholeAtStart || w.AtStart > 0:
				reportUnrecovered(c, w)
			}
		}
	})
}

func reportUnrecovered(c *invariants.Checker, w *invariants.Workload) {
	a := c.Workloads.Diagnose(w)
	f := invariants.Finding{Subject: w.Subject, Since: new(w.ShortSince), Advice: advice.ForPod(a), Causes: append(c.CausesOf(w.Losses), a.Causes...)}
	if len(w.Losses) == 0 {
		f.Causes = append(f.Causes, w.Changed)
	}
	if nodes := invariants.LostNodes(w.Losses); len(nodes) > 0 {
		f.Node = nodes[0]
	}
	f.Message = fmt.Sprintf("has %d of %d pods ready at the end", w.Serving, w.Replicas)
	if !w.WholeAtStart {
		f.Warning = true
		f.Message += fmt.Sprintf(", and had only %d before the update", w.AtStart)
	}
	f.Message = invariants.Joined(": ", f.Message, a.Words)
	if w.Object == nil && len(w.Pods) < w.Replicas && awaitsUncordon(c.Monitor, w) {
		f.Warning, f.Advice = true, "It is expected back once "+f.Node+" is uncordoned."
	}
	c.Report(c.Excused(f))
}

// awaitsUncordon reports whether a pod that is put back after a drain is missing
// only because that drain never ended.
func awaitsUncordon(mon *invariants.Monitor, w *invariants.Workload) bool {
	for _, name := range invariants.LostNodes(w.Losses) {
		if node := kube.Nodes.Get(mon.View, "", name); node != nil && node.Spec.Unschedulable {
			return true
		}
	}
	return false
}

func reportLostPod(c *invariants.Checker, w *invariants.Workload) {
	f := invariants.Finding{
		Subject: w.Subject, Since: new(w.ShortSince), Causes: c.CausesOf(w.Losses),
		Message: invariants.Joined(": ", "has no controller, and is gone for good", invariants.TellLosses(w.Losses)),
		Advice:  "Run it under a Deployment or StatefulSet, or make it again by hand after the update.",
	}
	if nodes := invariants.LostNodes(w.Losses); len(nodes) > 0 {
		f.Node = nodes[0]
	}
	if w.Guard && (awaitsUncordon(c.Monitor, w) || kube.Nodes.Get(c.View, "", f.Node) == nil) {
		return // it stands for its node, which is still drained or was replaced
	}
	if !w.WholeAtStart || c.Unpromised(w) {
		f.Kind, f.Warning = invariants.LostPod, true
	}
	c.Report(c.Excused(f))
}
