package invariants

import (
	"slices"

	"github.com/upsim/upsim/scenarios/invariant"
)

// recount brings a workload's figures up to date.
func (c *census) recount(w *workload) {
	w.replicas = w.wanted()
	w.proven = min(w.replicas, max(w.proven, w.serving))
	missing := max(w.replicas-w.serving, 0)
	w.losses = slices.Delete(w.losses, 0, max(len(w.losses)-missing, 0))
	if missing == 0 {
		w.shortSince = -1
	} else if w.shortSince < 0 {
		w.shortSince = c.now()
	}
	if c.ended || !c.started {
		return
	}
	// The figures leave out a first rollout, and what was taken away on purpose.
	judged := !w.retired && w.proven > 0
	if judged && w.serving < w.proven {
		w.fewest, w.dipped = min(w.fewest, w.serving), true
	} else if !w.old && !w.dipped {
		w.fewest = w.proven
	}
	down := w.serving == 0 && w.replicas > 0 && !w.retired && (judged || w.isDown)
	if w.isDown && !down {
		w.down += c.now() - w.downSince
	} else if down && !w.isDown {
		w.downSince = c.now()
	}
	w.isDown = down
	for _, handle := range c.onCount {
		handle(w)
	}
}

// figures returns how each workload has fared.
func (c *census) figures() []invariant.Workload {
	c.readTroubles()
	figures := make([]invariant.Workload, 0, len(c.byKey))
	for _, w := range c.all() {
		down := w.down
		if w.isDown {
			down += c.now() - w.downSince
		}
		figures = append(figures, invariant.Workload{
			Subject: w.subject, Replicas: w.replicas, FewestReady: min(w.fewest, w.replicas),
			DownSeconds: seconds(down), Waits: append([]string{}, w.waits...),
		})
	}
	return figures
}
