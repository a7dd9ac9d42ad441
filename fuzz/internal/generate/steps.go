package generate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
)

// plot draws the steps of a scenario, and keeps track of what they leave promised.
type plot struct {
	source
	topology  topology
	workloads []workload
	chain     []release
	// events are those that are switched on for this scenario.
	events []func()

	steps []scenarios.Step
	// undo lifts the holds that steps have put on the update.
	undo []scenarios.Step
	// undoAtLast lifts those that are to outlast an update.
	undoAtLast []scenarios.Step
	// unpromised has the workloads that a step may rightly take down.
	unpromised []string
	// rolled has the workloads that a step has given a new image.
	rolled []string
	// forced is set once an override stays for good, so that no update could pass unforced.
	forced, overriding, edited bool
	target                     int
	// illegal are the releases that steps request, and that must be refused.
	illegal []scenarios.Release
}

func (p *plot) draw() {
	p.events = some(p.source, p.holdByOverride, p.holdByOperator, p.ailOperator, p.ailOperator, p.editRelease, p.rollWorkload, p.restartUpdater, p.addToRelease, p.setChannel,
		p.requestAmiss, p.enableCapability)
	for _, faultType := range harmless {
		if p.half() {
			p.events = append(p.events, func() { p.add(scenarios.Step{Fault: p.harmlessFault(faultType)}) })
		}
	}
	for _, event := range []func(){p.crashNode, p.breakPods, p.pausePool, p.cordonNode, p.uncordonMidDrain, p.degradeNode, p.editPool, p.failJobs, p.holdDeletion,
		p.outlastGrace, p.refusePods, p.closeBudget, p.relabelNode, p.blindside, p.shortenRequest} {
		if p.half() {
			p.events = append(p.events, event)
		}
	}
	if p.rarely(3) {
		p.overrideForGood()
	}
	p.drawSettings()
	if p.rarely(3) {
		p.retireSlowly()
	}
	if p.rarely(2) {
		p.troubleInstall()
	}
	if p.rarely(4) {
		p.adopt()
	} else {
		p.steps = append(p.steps, scenarios.Step{Install: p.chain[0].version.String()})
	}
	for p.target = 1; p.target < len(p.chain); p.target++ {
		p.drawUpdate()
	}
	if last, before := p.chain[len(p.chain)-1].version, p.chain[len(p.chain)-2].version; last.Minor == before.Minor && len(p.chain) == 2 && p.rarely(3) {
		p.steps = append(p.steps, scenarios.Step{AfterUpdate: true, Update: before.String(), Force: p.forced})
	}
}

func (p *plot) drawUpdate() {
	first := len(p.steps)
	p.drawEvents(pick(p.source, 0, 1, 2, 2))
	if p.rarely(3) {
		p.holdByGate()
	}
	if p.rarely(3) {
		p.requestIllegal()
	}
	// A hold that comes first meets the preconditions. Force goes through it.
	p.add(scenarios.Step{Update: p.chain[p.target].version.String(), Force: p.forced || p.rarely(3)})
	// Unless the last update has ended, this one retargets it.
	if p.target > 1 && (p.half() || p.skipsMinor()) {
		p.steps[first].AfterUpdate = true
	}
	p.drawEvents(pick(p.source, 0, 2, 3, 4))
	if p.rarely(4) {
		p.add(scenarios.Step{Update: p.chain[p.target].version.String(), Force: true})
	}
	if p.target == len(p.chain)-1 {
		p.undo = append(p.undo, p.undoAtLast...)
	}
	for _, step := range p.undo {
		step.After = cmp.Or(step.After, p.minutes(1, 10, 35))
		p.steps = append(p.steps, step)
	}
	p.undo, p.overriding = nil, false
}

// skipsMinor reports whether the target would rightly be refused for good, were the release before it never accepted.
func (p *plot) skipsMinor() bool {
	return p.chain[p.target].version.Minor > p.chain[p.target-2].version.Minor+1
}

func (p *plot) drawEvents(count int) {
	for range min(count, len(p.events)) {
		pick(p.source, p.events...)()
	}
}

func (p *plot) add(step scenarios.Step) {
	// A component that has just been restarted is easiest to surprise.
	if last := p.steps[len(p.steps)-1].Fault; last != nil && last.Type == scenarios.Restart && p.half() {
		step.After = last.For + scenarios.Duration(pick(p.source, 20*time.Millisecond, 100*time.Millisecond))
	} else {
		step = p.later(step)
	}
	p.steps = append(p.steps, step)
}

func (p *plot) holdByOverride() {
	names := having(p.chain, "Deployment")
	if len(names) == 0 || p.overriding || p.forced {
		return
	}
	p.overriding = true
	override := api.Override{Group: pick(p.source, "apps", "apps/v1"), Kind: "Deployment", Namespace: releaseNamespace, Name: pick(p.source, names...), Unmanaged: true}
	// These two must make no difference: one is for a namesake, and the other leaves the Service managed.
	elsewhere, managed := override, api.Override{Group: "v1", Kind: "Service", Namespace: releaseNamespace, Name: override.Name}
	elsewhere.Namespace, elsewhere.Unmanaged = userNamespace, false
	p.add(scenarios.Step{Overrides: new(append(some(p.source, elsewhere, managed), override))})
	p.undo = append(p.undo, scenarios.Step{Overrides: &[]api.Override{}})
}

// overrideForGood takes an object that nothing waits for out of the release's hands.
func (p *plot) overrideForGood() {
	var overrides []api.Override
	for _, name := range having(p.chain, "Config") {
		overrides = append(overrides, api.Override{Group: configGroups[0], Kind: "Config", Name: name, Unmanaged: true})
	}
	for _, name := range having(p.chain, "ConfigMap") {
		overrides = append(overrides, api.Override{Group: pick(p.source, "", "v1"), Kind: "ConfigMap", Namespace: releaseNamespace, Name: name, Unmanaged: true})
	}
	// An override may also come ahead of the release that brings its object.
	for _, name := range having(p.chain[len(p.chain)-1:], "ClusterOperator") {
		overrides = append(overrides, api.Override{Group: api.ClusterOperatorKind.Group, Kind: api.ClusterOperatorKind.Kind, Name: name, Unmanaged: true})
	}
	if overrides = some(p.source, overrides...); len(overrides) > 0 {
		p.steps, p.forced = append(p.steps, scenarios.Step{Overrides: &overrides}), true
	}
}

func (p *plot) holdByOperator() {
	p.afflict(scenarios.Fault{Type: scenarios.NotUpgradeable, For: p.minutes(5, 20, 60)})
}

func (p *plot) ailOperator() {
	fault := scenarios.Fault{Type: pick(p.source, scenarios.SlowOperator, scenarios.DegradedOperator, scenarios.SlowOperator, scenarios.UnavailableOperator)}
	if fault.For = p.minutes(2, 15, 50); fault.Type == scenarios.SlowOperator {
		fault.Delay = p.minutes(10, 35, 60, 100)
	}
	p.afflict(fault)
}

func (p *plot) afflict(fault scenarios.Fault) {
	if names := having(p.chain, "ClusterOperator"); len(names) > 0 {
		fault.Operator = pick(p.source, names...)
		if fault.Type != scenarios.SlowOperator && p.half() {
			fault.Reason, fault.Message = "NoQuorum", "Too few members are left."
		}
		p.add(scenarios.Step{Fault: &fault})
		// Status words the trouble of several operators otherwise.
		if other := fault; p.half() {
			other.Operator = pick(p.source, names...)
			p.steps = append(p.steps, scenarios.Step{Fault: &other})
		}
	}
}

// editRelease damages an object that the orchestrator must then repair.
func (p *plot) editRelease() {
	kind := pick(p.source, "Deployment", "Deployment", "Service", "DaemonSet", "ClusterOperator")
	names := having(p.chain, kind)
	// Once only, since a second edit might come before a deleted object is back.
	if len(names) == 0 || p.edited {
		return
	}
	p.edited = true
	subject := kind + "/" + releaseNamespace + "/" + pick(p.source, names...)
	switch {
	case kind == "ClusterOperator" && !p.forced:
		p.add(scenarios.Step{Delete: kind + "/" + names[0]})
	case kind == "ClusterOperator":
	case kind == "DaemonSet":
		p.add(scenarios.Step{Delete: subject + "-node"})
	case kind == "Deployment" && p.half():
		p.add(scenarios.Step{Patch: &scenarios.Patch{Object: subject, With: json.RawMessage(`{"spec":{"replicas":0}}`)}})
	default:
		p.add(scenarios.Step{Delete: subject})
	}
}

func (p *plot) someWorkload() (workload, bool) {
	candidates := slices.DeleteFunc(slices.Clone(p.workloads), func(w workload) bool { return w.kind == "Pod" })
	if len(candidates) == 0 {
		return workload{}, false
	}
	return pick(p.source, candidates...), true
}

// rollWorkload has its owner ship a new image.
func (p *plot) rollWorkload() {
	w, exists := p.someWorkload()
	if !exists {
		return
	}
	// A rollout ignores budgets, so beside a drain it may rightly take one pod too many.
	// A parallel one may do so beside an earlier rollout too.
	if p.topology.Nodes != scenarios.LeaveNodes || w.floor > 2 || w.parallel && slices.Contains(p.rolled, w.name) {
		p.unpromised = append(p.unpromised, w.name)
	}
	p.rolled = append(p.rolled, w.name)
	if p.half() {
		stale := p.harmlessFault(scenarios.StaleCache)
		own := watched[slices.IndexFunc(watched, func(each reader) bool { return each.actor == controllerOf[w.kind] })]
		stale.Actor, stale.Kind = own.actor, pick(p.source, own.kinds...)
		p.steps = append(p.steps, scenarios.Step{Fault: stale})
	}
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"%s:%d"}]}}}}`, w.name, len(p.steps)+2)
	p.add(scenarios.Step{Patch: &scenarios.Patch{Object: w.subject(), With: json.RawMessage(patch)}})
}

var controllerOf = map[string]string{"StatefulSet": "statefulset-controller", "Deployment": "deployment-controller"}

// restartUpdater strikes the two components whose work a restart can leave half done.
func (p *plot) restartUpdater() {
	step := p.later(scenarios.Step{Fault: &scenarios.Fault{Type: scenarios.Restart, Actor: pick(p.source, orchestrator, orchestrator, "node-pools")}})
	if step.Fault.Actor != orchestrator && p.half() {
		step.After, step.AfterRequest, step.AtLatest = 0, &scenarios.RequestMatch{Verb: "evict"}, p.minutes(20)
	}
	p.steps = append(p.steps, step)
}

func (p *plot) breakPods() {
	fault := &scenarios.Fault{Type: pick(p.source, scenarios.NeverReadyPod, scenarios.CrashingPod), For: p.minutes(2, 15, 70)}
	if w, exists := p.someWorkload(); exists && p.half() {
		p.unpromised = append(p.unpromised, w.name)
		fault.Labels = map[string]string{"app": w.name}
	} else {
		fault.Image = "app:" + p.chain[p.target].version.String()
	}
	p.add(scenarios.Step{Fault: fault})
}
