package orchestrator

import (
	"context"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	"github.com/upsim/upsim/orchestrator/internal/gate"
	"github.com/upsim/upsim/orchestrator/internal/merge"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/sim"
)

var (
	// taskTime is how long the requests of one try take.
	taskTime = sim.Range{Min: 10 * time.Millisecond, Max: 60 * time.Millisecond}
	// These are the waits after each failed try. An install tries once more after
	// its last wait; other passes give up after it.
	installBackoff = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 0}
	backoff        = []time.Duration{10 * time.Second, 13 * time.Second}
)

// takesTime reports whether a task may have to send requests or wait.
func (p *pass) takesTime(i int) bool {
	t := &p.work.tasks[i]
	if t.skipped {
		return false
	}
	if t.deletes {
		return p.work.mode == updating && !t.deleted
	}
	known := p.worker.memory.recall(t)
	return known == nil || t.wanted != nil && p.seams.AsksOperator(p.work.mode == reconciling && !known.merged)
}

// runTask does a task, and reports whether its node may go on.
func (p *pass) runTask(i int) bool {
	t := &p.work.tasks[i]
	if t.skipped {
		return true
	}
	var result outcome
	switch delays := backoff; {
	case t.wanted != nil && p.work.mode == updating:
		result = p.awaitOperator(i)
	case p.work.mode == initializing:
		delays = installBackoff
		fallthrough
	default:
		result = p.attempt(i, &delays)
	}
	if result == held {
		p.problems++
		// A plain workload may need a later manifest, so it holds the release and not the node.
		return p.work.release.Plain
	}
	return result == passed
}

func (p *pass) awaitOperator(i int) outcome {
	delays, result := backoff, held
	p.seams.AwaitOperator(func() bool {
		result = p.attempt(i, &delays)
		return result == held
	}, p.sleep)
	return result
}

// outcome is how an attempt at a task ended.
type outcome int

const (
	passed outcome = iota
	// held means that a gate holds the task, and stopped that it failed or that the pass is cancelled.
	held
	stopped
)

// attempt tries a task until it gets no error, and uses up one of the delays for each.
func (p *pass) attempt(i int, delays *[]time.Duration) outcome {
	t := &p.work.tasks[i]
	for {
		problem, err := p.try(i)
		switch {
		case p.cancelled:
			return stopped
		case err != nil:
			if p.sleep((*delays)[0]) && len(*delays) > 1 {
				*delays = (*delays)[1:]
				continue
			}
			p.kernel.Because(p.causeOf(t, false))
			p.conclude(i, new(status.TaskError(t.Key, i+1, len(p.work.tasks), err)))
			p.problems++
			return stopped
		}
		p.conclude(i, problem)
		// An install goes on past a degraded operator, and only reports it.
		if problem == nil || p.work.mode == initializing && problem.Reason == gate.OperatorDegraded {
			p.count()
			return passed
		}
		return held
	}
}

// try makes one attempt. An error is worth another, and a gate's problem is not.
func (p *pass) try(i int) (*status.Problem, error) {
	t := &p.work.tasks[i]
	takesTime := p.takesTime(i)
	p.kernel.Because(p.causeOf(t, takesTime))
	if takesTime {
		p.kernel.Sleep(taskTime.Draw(p.actor.Rand()))
	}
	if p.cancelled {
		return nil, nil
	}
	switch {
	case t.invalid != nil:
		return nil, t.invalid
	case t.deletes:
		return nil, p.remove(t)
	case t.wanted != nil:
		return p.checkOperator(t)
	}
	return p.applyObject(t)
}

// causeOf returns the event that a task's writes follow from.
func (p *pass) causeOf(t *task, takesTime bool) sim.EventID {
	first := !t.visited
	t.visited = true
	switch {
	case p.work.mode == reconciling && takesTime:
		if drift := p.worker.memory.driftOf(t); drift != 0 {
			return drift
		}
	case p.work.mode != updating || t.Level == "":
	case t.Level == p.level:
		return p.levelEvent
	case first || takesTime:
		p.level, p.levelEvent = t.Level, p.record(verbs.LevelStarted, t.Level, p.startEvent)
		return p.levelEvent
	}
	return p.startEvent
}

func (p *pass) remove(t *task) error {
	if p.work.mode != updating || t.deleted {
		return nil
	}
	p.kernel.Explain("the release deletes it")
	gone, err := merge.Delete(context.Background(), p.cluster.clients(), t.Manifest)
	p.kernel.Explain("")
	if t.deleted = err == nil; t.deleted && !gone {
		p.worker.deleting(t.Manifest)
	}
	return err
}

// merge applies a manifest and takes note of any write.
func (p *pass) merge(t *task) (merge.Result, error) {
	memory := &p.worker.memory
	memory.forget(t.Key)
	result, err := merge.Apply(context.Background(), p.cluster.clients(), t.Manifest, merge.Options{
		Owner: p.work.ownerReference(), Proxy: p.worker.proxy, Seams: p.options.Seams.Merge, Explain: p.kernel.Explain, Futile: &memory.futile,
	})
	if result.Wrote {
		p.wrote = true
		memory.wrote(t.Manifest, result.Live)
	}
	return result, err
}

// conclude keeps the outcome of a task for the status, and tells the trace of news.
func (p *pass) conclude(i int, problem *status.Problem) {
	t := &p.work.tasks[i]
	p.reached[i] = true
	if t.problem != nil && problem == nil {
		p.worker.progressed()
	}
	if t.problem = problem; problem == nil {
		t.told = ""
		return
	}
	verb := verbs.TaskWaiting
	if problem.Severity == status.Failure {
		verb = verbs.TaskFailed
	}
	if message := problem.Message(); verb+message != t.told {
		t.told = verb + message
		p.kernel.Record(sim.Event{Verb: verb, Key: t.Key, Note: message})
	}
}

func (p *pass) count() {
	if p.done++; p.done > p.work.done && p.work.mode != reconciling {
		p.work.done = p.done
		p.worker.progressed()
	}
}
