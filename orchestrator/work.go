package orchestrator

import (
	"time"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

type mode string

const (
	initializing mode = "initializing"
	updating     mode = "updating"
	reconciling  mode = "reconciling"
)

// work is a goal, and what the passes over it have found so far.
type work struct {
	goal
	mode mode
	// cause is the event that its passes follow from, until one has succeeded.
	cause sim.EventID
	// resumed is true if the release was in force before this work began, and
	// knownFailure is then what the status said was failing.
	resumed      bool
	knownFailure string

	tasks []task
	// passes counts all that have ended, and attempt the failures since the last success.
	passes, attempt int
	// done is the most tasks that one pass has got done.
	done int
	// rollouts are the workloads that the last pass waited for.
	rollouts []sim.Key
	// report is what the status says.
	report status.Report
	// schedule is kept for the next pass, unless that needs another.
	schedule *schedule
}

// task is one manifest of the work.
type task struct {
	*payload.Manifest
	skipped, preCreated bool
	// These are read from its annotations once, since each pass asks for them.
	createOnly, deletes bool
	invalid             error
	// deleted is true once its object has been deleted, which happens only once.
	deleted bool
	// sighting is its slot in the worker's memory, once it has asked for it.
	sighting *sighting
	// visited is true once a pass has come to it.
	visited bool
	// wanted is the status that the manifest of an operator expects.
	wanted *api.ClusterOperatorStatus

	// problem is why it was not done when last tried. It is reported until a
	// later pass does the task or ends without reaching it.
	problem *status.Problem
	// told is the last problem that the trace has.
	told string
	// waitBegan is when its gate began to hold for waitReason, which is empty while it does not.
	waitBegan  time.Time
	waitReason string
	// degradedSince is when an operator was first seen degraded, whatever else held it then.
	degradedSince time.Time
}

// prepare applies the filters, and takes over from work on the same release.
func (w *work) prepare(previous *work, seams *seams.Sync) {
	w.tasks = make([]task, len(w.release.Manifests))
	if previous != nil && previous.release == w.release {
		copy(w.tasks, previous.tasks)
		w.resumed, w.knownFailure = false, ""
		if previous.passes == 0 {
			w.resumed, w.knownFailure = previous.resumed, previous.knownFailure
		}
	}
	for i, m := range w.release.Manifests {
		t := &w.tasks[i]
		included, overridden := w.filter.Includes(m), w.filter.Overridden(m.Key, seams.OverrideMatches)
		t.Manifest, t.skipped, t.visited = m, !included || overridden, false
		t.createOnly = createOnly(m)
		t.deletes, t.invalid = deletes(m)
		// Reconciling calls a failure what an update waits for.
		if t.skipped || isOperator(m.Key) && previous != nil && previous.mode == reconciling {
			t.problem = nil
		}
		if !isOperator(m.Key) {
			continue
		}
		t.wanted = new(operatorStatus(m.Object))
		t.preCreated = included && seams.PreCreates(overridden) && !t.deletes && t.invalid == nil
	}
	w.report = w.snapshot()
}

func (w *work) succeed() {
	w.mode, w.attempt, w.cause = reconciling, 0, 0
}

func (w *work) snapshot() status.Report {
	report := status.Report{Applied: w.mode == reconciling, Done: w.done, Total: len(w.tasks)}
	for i := range w.tasks {
		if problem := w.tasks[i].problem; problem != nil {
			report.Problems = append(report.Problems, *problem)
		}
	}
	return report
}
