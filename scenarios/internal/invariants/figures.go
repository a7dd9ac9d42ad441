package invariants

import (
	"slices"

	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/invariant"
)

// recount brings a workload's figures up to date.
func (ws *Workloads) recount(w *Workload) {
	w.Replicas = w.wanted()
	w.Proven = min(w.Replicas, max(w.Proven, w.Serving))
	missing := max(w.Replicas-w.Serving, 0)
	w.Losses = slices.Delete(w.Losses, 0, max(len(w.Losses)-missing, 0))
	if missing == 0 {
		w.ShortSince = -1
	} else if w.ShortSince < 0 {
		w.ShortSince = ws.Now()
	}
	if ws.ended || !ws.started {
		return
	}
	// The figures leave out a first rollout, and what was taken away on purpose.
	judged := !w.Retired && w.Proven > 0
	if judged && w.Serving < w.Proven {
		w.fewest, w.dipped = min(w.fewest, w.Serving), true
	} else if !w.Old && !w.dipped {
		w.fewest = w.Proven
	}
	down := w.Serving == 0 && w.Replicas > 0 && !w.Retired && (judged || w.isDown)
	if w.isDown && !down {
		w.down += ws.Now() - w.downSince
	} else if down && !w.isDown {
		w.downSince = ws.Now()
	}
	w.isDown = down
	for _, handle := range ws.OnCount {
		handle(w)
	}
}

// figures returns how each workload has fared.
func (ws *Workloads) figures() []invariant.Workload {
	ws.readTroubles()
	figures := make([]invariant.Workload, 0, len(ws.ByKey))
	for _, w := range ws.All() {
		down := w.down
		if w.isDown {
			down += ws.Now() - w.downSince
		}
		figures = append(figures, invariant.Workload{
			Subject: w.Subject, Replicas: w.Replicas, FewestReady: min(w.fewest, w.Replicas),
			DownSeconds: duration.Seconds(down), Waits: append([]string{}, w.waits...),
		})
	}
	return figures
}
