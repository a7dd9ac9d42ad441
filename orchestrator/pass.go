package orchestrator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/sim"
)

// pass is one run of the task graph. Each running node is a kernel task.
type pass struct {
	*process
	worker *worker
	work   *work
	seams  *seams.Sync

	nodes []node
	// waiting counts for each node those before it that have not finished.
	waiting []int
	started []bool
	// queue holds the nodes that are ready and have no worker yet.
	queue            []int
	workers, running int
	nodeEnded        sim.Signal

	cancelled    bool
	cancellation sim.Signal

	// reached marks the tasks that this pass has an outcome for.
	reached                  []bool
	finished, done, problems int
	wrote                    bool

	startEvent sim.EventID
	// level is the newest run level that the trace was told of, and levelEvent how.
	level      string
	levelEvent sim.EventID
}

type passResult struct {
	succeeded, wrote bool
}

func newPass(w *worker, work *work) *pass {
	p := &pass{process: w.process, worker: w, work: work, seams: &w.options.Seams.Sync, reached: make([]bool, len(work.tasks))}
	p.nodes = work.currentSchedule(p.seams.KeepsOrder).nodes
	p.waiting, p.started = make([]int, len(p.nodes)), make([]bool, len(p.nodes))
	for i, n := range p.nodes {
		if p.waiting[i] = n.before; n.before == 0 {
			p.queue = append(p.queue, i)
		}
	}
	return p
}

func (p *pass) run() passResult {
	timeout := 2 * p.worker.period
	switch p.work.mode {
	case initializing:
		p.workers, timeout = len(p.nodes), p.worker.period
	case updating:
		p.workers = 16
	case reconciling:
		p.workers = 2
	}
	p.startEvent = p.record(verbs.PassStarted, string(p.work.mode)+" "+p.work.release.Version, p.work.cause)
	p.kernel.Because(p.startEvent)
	deadline := p.actor.After(timeout, p.cancel)
	for p.dispatch(); !p.seams.PassIsOver(p.cancelled, p.running, len(p.queue)); p.dispatch() {
		p.nodeEnded.Wait(p.kernel, sim.Forever)
	}
	deadline.Stop()
	p.kernel.Because(p.startEvent)

	cutShort := p.cancelled && p.finished < len(p.nodes)
	succeeded := p.seams.PassSucceeded(p.problems, cutShort)
	for i := range p.work.tasks {
		// A pass that ran out of time says nothing of the tasks it did not come to.
		if !p.reached[i] && !cutShort {
			p.work.tasks[i].problem = nil
		}
	}
	if !succeeded {
		p.recordFailure(cutShort)
	}
	return passResult{succeeded: succeeded, wrote: p.wrote}
}

// dispatch starts ready nodes while there are workers for them.
func (p *pass) dispatch() {
	for len(p.queue) > 0 && p.running < p.workers && !p.cancelled {
		n := p.queue[0]
		p.queue, p.started[n] = p.queue[1:], true
		if !slices.ContainsFunc(p.nodes[n].tasks, p.takesTime) {
			p.runNode(n)
			continue
		}
		p.running++
		p.actor.Go(func() {
			p.runNode(n)
			p.running--
			p.nodeEnded.Notify()
		})
	}
}

// runNode does a node's tasks in turn. If none stops it, the nodes after it may start.
func (p *pass) runNode(n int) {
	for _, i := range p.nodes[n].tasks {
		if t := &p.work.tasks[i]; t.preCreated && !p.cancelled && p.worker.memory.recall(t) == nil {
			p.kernel.Because(p.startEvent)
			// The task itself reports an operator that is missing.
			created, _ := preCreate(p.cluster, t.Manifest, p.work.ownerReference(), p.kernel.Explain)
			p.wrote = p.wrote || created
		}
	}
	for _, i := range p.nodes[n].tasks {
		if p.cancelled || !p.runTask(i) {
			return
		}
	}
	p.finished++
	for _, next := range p.nodes[n].next {
		if p.waiting[next]--; p.waiting[next] == 0 {
			p.queue = append(p.queue, next)
		}
	}
}

func (p *pass) cancel() {
	p.cancelled = true
	p.cancellation.Notify()
}

// sleep reports whether the pass is still on after the delay.
func (p *pass) sleep(delay time.Duration) bool {
	if !p.cancelled {
		p.cancellation.Wait(p.kernel, delay)
	}
	return !p.cancelled
}

// recordFailure tells the trace of a pass that did worse than wait.
func (p *pass) recordFailure(cutShort bool) {
	var notes []string
	for i := range p.work.tasks {
		if problem := p.work.tasks[i].problem; p.reached[i] && problem != nil && problem.Severity == status.Failure {
			notes = append(notes, problem.Message())
		}
	}
	if cutShort {
		note := "timed out"
		if p.worker.work != p.work {
			note = "cancelled"
		}
		if first := p.firstUnstarted(); first >= 0 {
			note += fmt.Sprintf(" before %s", p.work.tasks[first].Key)
		}
		notes = slices.Insert(notes, 0, note)
	}
	if len(notes) > 0 {
		p.kernel.Because(p.record(verbs.PassFailed, strings.Join(notes, "; "), 0))
	}
}

// firstUnstarted returns the first task of the nodes that never started, or -1.
func (p *pass) firstUnstarted() int {
	var unstarted [][]int
	for n, started := range p.started {
		if !started {
			unstarted = append(unstarted, p.nodes[n].tasks)
		}
	}
	return p.seams.FirstTask(unstarted)
}

func firstTask(unstarted [][]int) int {
	for _, tasks := range unstarted {
		if len(tasks) > 0 {
			return tasks[0]
		}
	}
	return -1
}
