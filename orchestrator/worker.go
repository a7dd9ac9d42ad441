package orchestrator

import (
	"slices"
	"time"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/sim"
)

// periods spans the time between passes. Each process draws its own.
var periods = sim.Range{Min: 2 * time.Minute, Max: 4 * time.Minute}

const (
	// progressInterval is the least time between reports of mere progress.
	progressInterval = 5 * time.Second
	// hurryDelay gathers the changes that end a wait early into one pass.
	hurryDelay = 2 * time.Second
)

// worker makes passes over the release in force.
type worker struct {
	*process
	period    time.Duration
	memory    memory
	proxy     merge.Proxy
	gateTimer seams.GateTimer

	// work is nil while there is nothing to apply, and pass between passes.
	work *work
	pass *pass
	// failures counts the failed passes of the process, and sets the wait after one.
	failures int
	// hurried is set when something that a pass waited for has changed.
	hurried  bool
	wakeUp   sim.Signal
	progress *sim.Timer

	// reported is called when the work has a new report, and deleting for an
	// object that a delete did not remove at once.
	reported func()
	deleting func(*payload.Manifest)
}

func newWorker(p *process) *worker {
	return &worker{process: p, period: periods.Draw(p.actor.Rand()), memory: newMemory(), gateTimer: p.options.Seams.Sync.NewGateTimer()}
}

// assign cancels the running pass and has the worker start on next, which may be nil.
func (w *worker) assign(next *work) {
	if next == w.work {
		return
	}
	if next != nil {
		next.prepare(w.work, &w.options.Seams.Sync)
		w.memory.ownedBy(next.owner)
	}
	if w.pass != nil {
		w.pass.cancel()
	}
	w.work = next
	w.wakeUp.Notify()
}

func (w *worker) useProxy(proxy merge.Proxy) {
	if proxy != w.proxy {
		w.proxy = proxy
		w.memory.forgetAll()
		w.wakeUp.Notify()
	}
}

func (w *worker) changed(key sim.Key) {
	if w.memory.changed(key, w.kernel.Cause()) {
		w.wakeUp.Notify()
	}
	if w.work != nil && slices.Contains(w.work.rollouts, key) {
		w.hurry()
	}
}

// hurry ends the wait after a failed pass, outside reconciling.
func (w *worker) hurry() {
	if w.work != nil && w.work.mode != reconciling && !w.hurried {
		w.hurried = true
		w.wakeUp.Notify()
	}
}

func (w *worker) run() {
	for {
		work := w.work
		if work == nil {
			w.wakeUp.Wait(w.kernel, sim.Forever)
			continue
		}
		w.hurried, w.memory.drifted, work.rollouts = false, false, nil
		w.pass = newPass(w, work)
		result := w.pass.run()
		w.pass = nil
		if w.work != work {
			continue
		}
		idle := result.succeeded && !result.wrote && work.mode == reconciling
		if work.passes++; result.succeeded {
			work.succeed()
		} else {
			work.attempt++
		}
		w.publish()

		switch {
		case idle:
			w.awaitDrift(work)
		case result.succeeded:
			w.wait(work, w.period)
		default:
			backoff := w.period >> max(3-w.failures, 0)
			w.failures++
			w.wait(work, sim.Range{Min: backoff, Max: backoff + backoff/5}.Draw(w.actor.Rand()))
		}
	}
}

// wait returns after the delay, or sooner if the work is replaced or hurried.
func (w *worker) wait(work *work, delay time.Duration) {
	until := w.kernel.Elapsed() + delay
	for w.work == work && w.kernel.Elapsed() < until {
		if w.hurried && work.mode != reconciling {
			until = min(until, w.kernel.Elapsed()+hurryDelay)
		}
		w.wakeUp.Wait(w.kernel, until-w.kernel.Elapsed())
	}
}

// awaitDrift leaves out the periodic passes that would find nothing to do.
func (w *worker) awaitDrift(work *work) {
	began := w.kernel.Elapsed()
	for w.work == work && !w.memory.drifted {
		w.wakeUp.Wait(w.kernel, sim.Forever)
	}
	w.wait(work, w.period-(w.kernel.Elapsed()-began)%w.period)
}

// progressed has a report published soon.
func (w *worker) progressed() {
	if !w.progress.Pending() {
		w.progress = w.actor.After(progressInterval, w.publish)
	}
}

func (w *worker) publish() {
	w.progress.Stop()
	if w.work != nil {
		w.work.report = w.work.snapshot()
		w.reported()
	}
}
