package rules

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/upsim/upsim/scenarios/internal/invariants/machineconfig"
	"github.com/upsim/upsim/sim"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
)

// PoolOptions says how the node pools were told to work.
type PoolOptions struct {
	Replace, DrainUntilEmpty, SingleReplica, UpdatesWindows bool
	// Successor names the node that was surged for another.
	Successor func(node string) string
}

// pools is what the controller of the node pools should be doing.
type pools struct {
	*Judge
	PoolOptions
	byName map[string]*pool
	// updates has the nodes that have been targeted.
	updates map[string]*nodeUpdate
	// idle has the resource versions of nodes that were not being updated, and from when each may be targeted.
	idle map[string]time.Duration
	// regrouped is when the spec of a pool or the labels of a node last changed.
	regrouped time.Duration
	rest      atRest
}

type pool struct {
	*api.MachineConfigPool
	// invalid is set if its spec cannot be followed.
	invalid bool
}

// Pools judges the process that updates nodes.
func Pools(in Input, options PoolOptions) *Judge {
	p := &pools{PoolOptions: options, byName: map[string]*pool{}, updates: map[string]*nodeUpdate{}, idle: map[string]time.Duration{}}
	p.Judge = newJudge(in, p.restart, p.nodeTold)
	// A write that may have landed unseen is waited out for a minute.
	p.rest = atRest{judge: p.Judge, quiet: 2 * time.Second, retry: 70 * time.Second, check: p.judgeAtRest}
	kind := api.MachineConfigPoolKind.GroupKind()
	for _, object := range in.View.List(kind, "") {
		p.poolChanged(kube.Change{New: object})
	}
	in.View.Watch(kind, p.poolChanged)
	kube.Nodes.Watch(in.View, p.nodeChanged)
	kube.Pods.Watch(in.View, p.podChanged)
	in.Observe(func(x kube.Exchange) {
		switch {
		case x.Event.Actor != in.Actor:
		case x.Kind == kind:
			p.judgePoolWrite(x)
		case x.Verb == kube.Evict:
			p.judgeEviction(x)
		default:
			p.judgeNodeWrite(x)
		}
	})
	return p.Judge
}

func (p *pools) restart() {
	clear(p.updates)
	clear(p.idle)
	p.rest.changed()
}

func (p *pools) poolChanged(change kube.Change) {
	p.rest.changed()
	if change.New == nil {
		delete(p.byName, change.Old.GetName())
		return
	}
	if change.Old != nil && change.Old.GetGeneration() != change.New.GetGeneration() {
		p.regrouped = p.now()
	}
	typed, err := convert.From[api.MachineConfigPool](change.New.(*unstructured.Unstructured))
	if err != nil {
		content := treeOf(change.New)
		typed = parsed[api.MachineConfigPool](&unstructured.Unstructured{Object: with(content, "spec", tree{"nodeSelector": at(content, "spec.nodeSelector")})})
	}
	_, selectorErr := metav1.LabelSelectorAsSelector(typed.Spec.NodeSelector)
	if selectorErr != nil {
		typed.Spec.NodeSelector = nil
	}
	next := &pool{MachineConfigPool: typed}
	_, limitErr := next.limit(1)
	next.invalid = errors.Join(err, selectorErr, limitErr) != nil
	p.byName[change.New.GetName()] = next
}

func (p *pool) limit(machines int) (int, error) {
	limit, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(p.Spec.MaxUnavailable, new(intstr.FromInt32(1))), machines, false)
	return max(limit, 1), err
}

func (p *pool) selects(node *corev1.Node) bool {
	return p.Spec.NodeSelector.Size() > 0 && kube.Matches(p.Spec.NodeSelector, node.Labels)
}

func (p *pool) key() sim.Key {
	return sim.Key{Group: api.MachineConfigPoolKind.Group, Kind: api.MachineConfigPoolKind.Kind, Name: p.Name}
}

func (p *pool) custom() bool { return p.Name != api.MasterPool && p.Name != api.WorkerPool }

// poolOf returns nil for a node that no pool drives. It is shared if that is because two custom pools select it.
func (p *pools) poolOf(node *corev1.Node) (own *pool, shared bool) {
	if node.Labels[corev1.LabelOSStable] == string(corev1.Windows) && !p.UpdatesWindows {
		return nil, false
	}
	selecting := make([]string, 0, 4)
	for name, each := range p.byName { // any order
		if each.selects(node) {
			selecting = append(selecting, name)
		}
	}
	owner, shared := machineconfig.Owner(selecting)
	return p.byName[owner], shared
}

// tally is a pool's machines, counted.
type tally struct {
	machines []node
	status   api.MachineConfigPoolStatus
	// room is how many more nodes it may target, and overlaps is set if it shares a node.
	room           int
	overlaps, done bool
}

// count takes one node as it was before a write, if that is not nil.
func (p *pools) count(of *pool, before *corev1.Node) (c tally) {
	var spares []string
	for _, each := range kube.Nodes.List(p.View, "") {
		if before != nil && each.Name == before.Name {
			each = before
		}
		own, shared := p.poolOf(each)
		c.overlaps = c.overlaps || shared && of.custom() && of.selects(each)
		if n := (node{each}); own == of {
			if c.machines = append(c.machines, n); p.Replace && n.updating() {
				spares = append(spares, p.Successor(n.Name))
			}
		}
	}
	c.machines = slices.DeleteFunc(c.machines, func(n node) bool { return slices.Contains(spares, n.Name) })
	c.room, _ = of.limit(len(c.machines))
	for _, n := range c.machines {
		updated := !of.pending(n) && !n.updating() && !n.degraded()
		c.status.MachineCount++
		c.status.UpdatedMachineCount += one(updated)
		c.status.ReadyMachineCount += one(updated && !n.unavailable())
		c.status.UnavailableMachineCount += one(n.unavailable())
		c.status.DegradedMachineCount += one(n.degraded())
		c.room -= int(one(n.unavailable()) + one(n.degraded() && n.get(desiredConfig) == of.Spec.Configuration.Name))
	}
	back := c.status.UnavailableMachineCount == 0 || of.Status.Configuration == of.Spec.Configuration
	c.done = c.status.UpdatedMachineCount == c.status.MachineCount && back && !of.invalid && !c.overlaps
	return c
}

func one(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

func (p *pool) running(n node) string {
	if current, says := n.Annotations[currentConfig]; says {
		return current
	}
	return p.Status.Configuration.Name
}

func (p *pool) pending(n node) bool {
	target := p.Spec.Configuration.Name
	return target != "" && n.get(desiredConfig) != target && (n.updating() || p.running(n) != target)
}

// awaited names the pool that has to finish before this one starts.
func (p *pools) awaited(of *pool) string {
	if first := p.byName[of.Annotations[api.PoolAfterAnnotation]]; first != nil && first != of && !p.count(first, nil).done {
		return first.Name
	}
	return ""
}

func (p *pools) active(of *pool) bool { return !of.Spec.Paused && !of.invalid && p.awaited(of) == "" }

// next names the node that a pool must target now, if there is one.
func (p *pools) next(of *pool, c tally) string {
	candidates := slices.DeleteFunc(slices.Clone(c.machines), func(n node) bool { return !of.pending(n) || n.unavailable() || n.updating() })
	if c.room <= 0 || len(candidates) == 0 || !p.active(of) {
		return ""
	}
	hostsOperator := func(n node) bool {
		return of.Name == api.MasterPool && slices.ContainsFunc(kube.PodsOn(p.View, n.Name), func(pod *corev1.Pod) bool {
			return pod.Labels["k8s-app"] == "machine-config-operator" && !kube.PodFinished(pod)
		})
	}
	return slices.MinFunc(candidates, func(a, b node) int {
		zoneA, zoneB := a.Labels[corev1.LabelTopologyZone], b.Labels[corev1.LabelTopologyZone]
		return cmp.Or(cmp.Compare(one(hostsOperator(a)), one(hostsOperator(b))), cmp.Compare(one(zoneA == ""), one(zoneB == "")), cmp.Compare(zoneA, zoneB),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}).Name
}

// judgeAtRest requires that no step is left untaken, and that each pool's status is true.
func (p *pools) judgeAtRest() {
	for _, each := range kube.Nodes.List(p.View, "") {
		n, since := node{each}, p.started
		if u := p.updates[n.Name]; u != nil {
			since = u.targeted
		}
		if wait := since + longestPreparation + p.rest.quiet - p.now(); n.updating() && wait > 0 {
			p.rest.after(wait)
			return
		}
	}
	for _, each := range kube.Nodes.List(p.View, "") {
		own, _ := p.poolOf(each)
		p.require(own != nil || !node{each}.tainted(), kube.KeyOf(each), "keeps its taint outside any pool")
		p.judgeStall(node{each})
	}
	for _, name := range slices.Sorted(maps.Keys(p.byName)) {
		of := p.byName[name]
		c := p.count(of, nil)
		next := p.next(of, c)
		p.require(next == "", of.key(), "has room, and does not target %s", next)
		for _, n := range c.machines {
			p.require(n.tainted() == of.pending(n) || !p.active(of), kube.KeyOf(n.Node), "should have its taint only while it waits for its update")
		}
		p.judgePoolStatus(of, c)
	}
}
