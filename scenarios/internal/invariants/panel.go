// Package invariants judges a run by the twelve built-in invariants.
//
// A [Panel] is started just before an update is requested. From then on it sees
// every write, and keeps three shared accounts: the workloads and their serving
// pods (census.go), what happened to each node (nodes.go), and which release
// was asked for and accepted (updates.go). Each invariant is one file that
// reads those and reports through a judge (judge.go).
//
// The evidence is API requests, objects, the trace's causal links and what the
// input promised. No code is shared with the orchestrator, and nothing here can
// tell which defects are on, so another orchestrator is judged the same way.
package invariants

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/payload"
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
	// Installed is nil on a bare cluster or a dump.
	Installed *payload.Release
	// Releases are all that can be requested.
	Releases []*payload.Release
	// Fresh returns a defect-free install on an API server with no nodes or controllers.
	Fresh func(*payload.Release) (kube.View, error)
	// Floors promises how many ready pods a workload always has. The name * stands for all others.
	Floors map[string]int
	// OverridesWarnOnPatch lets a patch update start despite unmanaged overrides.
	OverridesWarnOnPatch bool
	// Unhealed returns the FaultStarted events of the faults in force now.
	Unhealed func() []sim.EventID
	// Extra are judged beside the twelve.
	Extra []invariant.Invariant
}

// Report is what a panel found.
type Report struct {
	Violations, Warnings []invariant.Finding
	// Checked counts the subjects of every invariant.
	Checked   map[string]int
	Workloads []invariant.Workload
}

// Panel is all the invariants of one run.
type Panel struct {
	in     Input
	judges []*judge
	book   book

	census    *census
	nodes     *nodeLog
	updates   *updates
	objector  *objector
	faultLog  faultLog
	manifests map[*payload.Release]map[sim.Key]*payload.Manifest
	// finishing is the judge of update-finishes, and blockages its findings about drains.
	finishing *judge
	blockages map[string]*blockage
	// figures are those of the workloads when the run ended.
	figures []invariant.Workload

	onRequest []func(kube.Exchange)
	onSettled []func()
	onEnd     []func()

	outcome invariant.Outcome
	crash   *sim.Crash
	// began and settled are when the panel started and the quiet minutes did.
	began, settled moment
	quiet, ended   bool
}

// moment is a place in the run: a time, and the last event before it.
type moment struct {
	at    time.Duration
	event sim.EventID
}

// Start begins to judge. What is wrong with the cluster now is not the update's doing.
func Start(in Input) *Panel {
	p := &Panel{in: in, manifests: map[*payload.Release]map[sim.Key]*payload.Manifest{}, blockages: map[string]*blockage{}}
	p.began = p.moment()
	p.nodes = newNodeLog(p)
	p.census = newCensus(p)
	p.updates = newUpdates(p)
	p.objector = newObjector(p)
	in.Observe(func(exchange kube.Exchange) {
		if p.ended {
			return
		}
		for _, handle := range p.onRequest {
			handle(exchange)
		}
	})
	for _, b := range builtIn {
		b.start(p.newJudge(b.Name))
	}
	for _, extra := range in.Extra {
		extra.Start(p.newJudge(extra.Name))
	}
	return p
}

// Settled begins the quiet minutes. A second call starts them again.
func (p *Panel) Settled(outcome invariant.Outcome) {
	p.outcome, p.settled, p.quiet = outcome, p.moment(), true
	for _, handle := range p.onSettled {
		handle()
	}
}

// End makes the final checks. After it, only [Panel.Blockers] adds findings.
func (p *Panel) End(outcome invariant.Outcome, crash *sim.Crash) {
	if p.ended {
		return
	}
	p.outcome, p.crash = outcome, crash
	for _, check := range p.onEnd {
		check()
	}
	p.book.closeAll(p.now())
	p.figures, p.ended = p.census.figures(), true
}

// Report returns the findings, in the order of the catalog and then of time.
func (p *Panel) Report() Report {
	report := Report{Checked: map[string]int{}, Workloads: p.figures}
	if !p.ended {
		report.Workloads = p.census.figures()
	}
	report.Violations, report.Warnings = p.book.findings(p.in.Kernel.Trace())
	for _, j := range p.judges {
		report.Checked[j.name] += len(j.checked)
	}
	return report
}

func (p *Panel) now() time.Duration { return p.in.Kernel.Elapsed() }

func (p *Panel) moment() moment { return moment{p.now(), sim.EventID(p.in.Kernel.Trace().Len())} }

// watch is [kube.View.Watch], until the run is over.
func (p *Panel) watch(kind schema.GroupKind, handle func(kube.Change)) {
	p.in.View.Watch(kind, func(change kube.Change) {
		if !p.ended {
			handle(change)
		}
	})
}

func (p *Panel) get(key sim.Key) kube.Object {
	return p.in.View.Get(kindOf(key), key.Namespace, key.Name)
}

func (p *Panel) event(id sim.EventID) sim.Event { return p.in.Kernel.Trace().Event(id) }

// sinceLatest is the time of the latest of some events, or nil if there is none.
func (p *Panel) sinceLatest(ids []sim.EventID) *time.Duration {
	if len(ids) == 0 || slices.Max(ids) == 0 {
		return nil
	}
	return new(p.event(slices.Max(ids)).At)
}

// faults returns the FaultStarted events of the faults in force.
func (p *Panel) faults() []sim.EventID {
	if p.in.Unhealed == nil {
		return nil
	}
	return p.in.Unhealed()
}

func kindOf(key sim.Key) schema.GroupKind { return schema.GroupKind{Group: key.Group, Kind: key.Kind} }
