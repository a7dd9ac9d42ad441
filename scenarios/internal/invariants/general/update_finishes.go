package general

import (
	"fmt"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Hangs checks update-finishes, which holds when an update that nothing forbids
// completes. A hang is traced to the objects that cause it.
type Hangs struct {
	*invariants.Checker
	// blockages has the finding about each workload that holds up a drain.
	blockages map[string]*blockage
}

// blockage is the finding for one workload's blockers, and the nodes that they held.
type blockage struct {
	*invariants.Entry
	nodes []string
	// why follows the list of nodes in the message.
	why string
}

func updateFinishes(c *invariants.Checker) *Hangs {
	h := &Hangs{Checker: c, blockages: map[string]*blockage{}}
	c.AtEnd(func() {
		if c.Outcome == invariant.Crashed {
			return
		}
		c.Checked("update")
		if c.Outcome != invariant.Stuck {
			return
		}
		h.ReportBlockers()
		for _, f := range slices.Concat(c.NodeStrategy.Stalls(), c.Updater.Stalls()) {
			if h.blockages[f.Subject] == nil {
				c.Report(h.excusedHang(f))
			}
		}
		if !c.Found() {
			c.Report(h.excusedHang(h.unexplained()))
		}
	})
	return h
}

// ReportBlockers adds what is new about blocked drains to the findings, also
// after the end of the run. It returns the pods whose removal would help.
func (h *Hangs) ReportBlockers() (pods []sim.Key) {
	for _, b := range h.Blockers() {
		subject, node := h.Workloads.SubjectOf(b.Pod), b.Pod.Spec.NodeName
		known := h.blockages[subject]
		if known == nil {
			f := advice.ForBlocker(h.Monitor, b)
			f.Subject, f.Node, f.Since = subject, node, new(h.Event(b.First).At)
			f.Causes = append(f.Causes, h.Nodes.State(node).Cordon, b.First)
			f = h.excusedHang(f)
			known = &blockage{Entry: h.Report(f), why: f.Message}
			h.blockages[subject] = known
		}
		known.nodes = invariants.With(known.nodes, node)
		known.Message = fmt.Sprintf("blocks the drain of %s: %s", invariants.Listed(known.nodes), known.why)
		// Removing a pod that comes back by itself helps nobody.
		if b.Returned == 0 {
			pods = append(pods, kube.KeyOf(b.Pod))
		}
	}
	return pods
}

// excusedHang makes a warning of a hang while the input itself holds the update back.
func (h *Hangs) excusedHang(f invariants.Finding) invariants.Finding {
	if why := h.NodeStrategy.HeldBack(); why != "" && !f.Warning {
		f.Warning = true
		f.Message += "; not a violation, since " + why
	}
	return h.Excused(f)
}

func (h *Hangs) unexplained() invariants.Finding {
	subject, state := h.Updater.State()
	f := invariants.Finding{
		Unexplained: true, Subject: subject, Message: invariants.Joined("; ", "the update makes no progress, and nothing in the cluster holds it back", state),
		Advice: "The orchestrator has stopped working. Its last request shows where.",
	}
	for id := h.Moment().Event; id > 0; id-- {
		if event := h.Event(id); event.Code != 0 && h.ByUpdater(event) {
			f.Causes, f.Since = []sim.EventID{id}, &event.At
			break
		}
	}
	return f
}
