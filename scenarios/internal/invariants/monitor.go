// Package invariants is what all invariants share.
//
// A [Monitor] is started just before an update is requested. From then on it sees
// every write, and keeps count of the workloads and their serving pods, and of
// what happened to each node. Each invariant reads those, and reports through
// its [Checker]. Package general has the invariants of any update, openshift
// those of OpenShift's, and advice says what to do about a finding.
//
// The evidence is API requests, objects, the trace's causal links and what the
// input promised. Nothing here can tell which defects are on.
package invariants

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Input is the run to be judged, and what it was promised.
type Input struct {
	Kernel *sim.Kernel
	// View must not lag.
	View kube.View
	// Observe registers a function to be called after every write request.
	Observe func(func(kube.Exchange))
	// Floors promises how many ready pods a workload always has. The name * stands for all others.
	Floors map[string]int
	// Faults returns those in force.
	Faults func() []faults.Active
	// Programs names the actors that are whole programs of the user's, which resync by the clock.
	Programs []string
	// OperatorAdvice, if set, says what to do about a pod whose budget an operator keeps.
	OperatorAdvice func(*corev1.Pod) string
	// ServesOneNode, if set, picks the workloads that may go down with their node.
	ServesOneNode func(sim.Key) bool
}

// Report is what the invariants found.
type Report struct {
	Violations, Warnings []invariant.Finding
	// Checked counts the subjects of every invariant.
	Checked   map[string]int
	Workloads []invariant.Workload
}

// Monitor holds what the invariants of one run share.
type Monitor struct {
	Input
	// Updater and NodeStrategy are set by whoever starts their checks.
	Updater      Updater
	NodeStrategy NodeStrategy
	// Abandoned, if set, reports whether the tool that drained a node has given up, and said why.
	Abandoned func(node string) bool

	checkers []*Checker
	findings findings

	Workloads *Workloads
	Nodes     *nodeLog
	faultLog  faultLog
	// struck is when an injected fault last failed a request about each subject.
	struck     map[string]time.Duration
	lastStruck time.Duration
	// figures are those of the workloads when the run ended.
	figures []invariant.Workload

	onRequest []func(kube.Exchange)
	onSettled []func()
	onEnd     []func()

	Outcome invariant.Outcome
	Crash   *sim.Crash
	// Began and settled are when the monitor started and the quiet minutes did.
	Began, SettledAt Moment
	quiet, ended     bool
}

// Moment is a place in the run: a time, and the last event before it.
type Moment struct {
	At    time.Duration
	Event sim.EventID
}

// Start begins to judge. What is wrong with the cluster now is not the update's doing.
func Start(in Input) *Monitor {
	mon := &Monitor{Input: in, struck: map[string]time.Duration{}}
	mon.Began = mon.Moment()
	mon.Nodes = newNodeLog(mon)
	mon.Workloads = newWorkloads(mon)
	in.Observe(func(exchange kube.Exchange) {
		if mon.ended {
			return
		}
		mon.noteStruck(exchange)
		for _, handle := range mon.onRequest {
			handle(exchange)
		}
	})
	for _, builtIn := range Catalog() {
		if !builtIn.Optional {
			mon.Checker(builtIn.Name)
		}
	}
	return mon
}

// Settled begins the quiet minutes. A second call starts them again.
func (mon *Monitor) Settled(outcome invariant.Outcome) {
	mon.Outcome, mon.SettledAt, mon.quiet = outcome, mon.Moment(), true
	for _, handle := range mon.onSettled {
		handle()
	}
}

// End makes the final checks. After it, only blocked drains add findings.
func (mon *Monitor) End(outcome invariant.Outcome, crash *sim.Crash) {
	if mon.ended {
		return
	}
	mon.Outcome, mon.Crash = outcome, crash
	for _, check := range mon.onEnd {
		check()
	}
	mon.findings.closeAll(mon.Now())
	mon.figures, mon.ended = mon.Workloads.figures(), true
}

// Findings returns the findings, in the order of the catalog and then of time.
func (mon *Monitor) Findings() Report {
	report := Report{Checked: map[string]int{}, Workloads: mon.figures}
	if !mon.ended {
		report.Workloads = mon.Workloads.figures()
	}
	report.Violations, report.Warnings = mon.findings.render(mon.Kernel.Trace())
	for _, c := range mon.checkers {
		report.Checked[c.name] += len(c.checked)
	}
	return report
}

// OnRequest calls handle after each write request, until the run is over.
func (mon *Monitor) OnRequest(handle func(kube.Exchange)) {
	mon.onRequest = append(mon.onRequest, handle)
}

// AtEnd calls check when the run is over.
func (mon *Monitor) AtEnd(check func()) { mon.onEnd = append(mon.onEnd, check) }

// AtSettled calls check when the quiet minutes begin.
func (mon *Monitor) AtSettled(check func()) { mon.onSettled = append(mon.onSettled, check) }

// ByUpdater reports whether the code under test made a request.
func (mon *Monitor) ByUpdater(event sim.Event) bool {
	return mon.Kernel.RoleOf(event.Actor) == role.Updater
}

func (mon *Monitor) Now() time.Duration { return mon.Kernel.Elapsed() }

func (mon *Monitor) Moment() Moment { return Moment{mon.Now(), sim.EventID(mon.Kernel.Trace().Len())} }

// Watch is [kube.View.Watch], until the run is over.
func (mon *Monitor) Watch(kind schema.GroupKind, handle func(kube.Change)) {
	mon.View.Watch(kind, func(change kube.Change) {
		if !mon.ended {
			handle(change)
		}
	})
}

func (mon *Monitor) Get(key sim.Key) kube.Object {
	return mon.View.Get(KindOf(key), key.Namespace, key.Name)
}

func (mon *Monitor) Event(id sim.EventID) sim.Event { return mon.Kernel.Trace().Event(id) }

// SinceLatest is the time of the latest of some events, or nil if there is none.
func (mon *Monitor) SinceLatest(ids []sim.EventID) *time.Duration {
	if len(ids) == 0 || slices.Max(ids) == 0 {
		return nil
	}
	return new(mon.Event(slices.Max(ids)).At)
}

func KindOf(key sim.Key) schema.GroupKind { return schema.GroupKind{Group: key.Group, Kind: key.Kind} }

// JudgedQuiet reports whether the run had quiet minutes in which all should be at rest.
func (mon *Monitor) JudgedQuiet() bool {
	return mon.quiet && (mon.Outcome == invariant.Completed || mon.Outcome == invariant.Blocked)
}
