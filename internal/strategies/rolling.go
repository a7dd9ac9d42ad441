package strategies

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/sim"
)

// poolUpdate is the update of one pool.
type poolUpdate struct {
	*Engine
	Pool
	pace Pace
	// old has the nodes to update, and rounds the same in their order.
	old    []*oldNode
	rounds [][]*oldNode
	// buffers names the nodes that are there only for the update, and leftover has them once their own drain is due.
	buffers  []string
	leftover []*oldNode
	cause    sim.EventID
	waits    map[string]Problem

	running, done bool
	failure       *Problem
	retry         bool
}

// oldNode is a node as the update found it, and how far it has come. Each step
// can be taken again.
type oldNode struct {
	*corev1.Node
	cause sim.EventID
	// replacement is the node that was ordered in its place, and awaited the one
	// whose joining ends its update.
	replacement, awaited string
	// deadline is the elapsed time at which its drain runs out, once that has begun.
	deadline time.Duration
	// bootID is the one that it had when it was released.
	bootID                            string
	targeted, drained, released, done bool
	// skipped is why Karpenter leaves it alone, and room the nodes that it ordered for its pods.
	skipped *Problem
	room    []string
}

func (e *Engine) newPoolUpdate(pool Pool) *poolUpdate {
	p := &poolUpdate{Engine: e, Pool: pool, pace: pool.Pace(), cause: e.kernel.Cause(), waits: map[string]Problem{}}
	for _, node := range pool.Nodes {
		p.old = append(p.old, &oldNode{Node: node, cause: p.cause})
	}
	p.rounds = pool.Strategy.rounds(slices.Clone(p.old), p.pace, e.kernel.Rand("node-order"))
	return p
}

func (p *poolUpdate) run() error {
	clear(p.waits)
	if p.Strategy.flow != nil {
		return p.Strategy.flow(p)
	}
	if len(p.leftover) > 0 { // some buffers may be gone, so they must not be awaited again
		return p.removeBuffers()
	}
	if err := p.prepare(); err != nil {
		return err
	}
	for _, round := range p.rounds {
		if err := p.sideBySide(round, p.atOnce(), p.update); err != nil {
			return err
		}
	}
	if p.Strategy.soak > 0 {
		p.pause(p.Strategy.soak)
		return p.sideBySide(p.old, len(p.old), func(n *oldNode, _ int) error {
			p.deletePods(n, fmt.Sprintf("when the soak of %s was over", short(p.Strategy.soak)))
			return p.renew(n)
		})
	}
	return p.removeBuffers()
}

// atOnce is how many nodes are drained at the same time.
func (p *poolUpdate) atOnce() int {
	if p.Strategy.spares == ahead && !p.Strategy.knobs.Surge {
		return max(p.pace.Unavailable, 1)
	}
	return p.pace.Surge + p.pace.Unavailable
}

// prepare does what comes before the first drain.
func (p *poolUpdate) prepare() error {
	s := p.Strategy
	if s.validate != nil && !slices.ContainsFunc(p.old, func(n *oldNode) bool { return n.targeted }) {
		if err := s.validate(p, ""); err != nil {
			return err
		}
	}
	spares := p.buffers
	switch p.kernel.Because(p.cause); s.spares {
	case ahead:
		for _, n := range acrossZones(slices.Concat(p.rounds...))[:p.pace.Surge] {
			if !n.released {
				spares = append(spares, p.order(n))
			}
		}
	case buffer:
		// Any node's zone, which need not be that of the disks that are about to move.
		for _, n := range acrossZones(atRandom(slices.Clone(p.old), p.pace, p.kernel.Rand("node-order"))[0])[len(p.buffers):p.pace.Surge] {
			p.buffers = append(p.buffers, p.Machines.Create(n.Node, zoneOf(n.Node)))
		}
		spares = p.buffers
	}
	deadline := p.after(s.joinTimeout)
	for _, name := range spares {
		if err := p.awaitJoin("", name, deadline); err != nil {
			return err
		}
	}
	for _, n := range p.old {
		if s.markAll != nil && !n.released {
			if err := p.setMark(n, s.markAll, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// sideBySide works through nodes with so many tasks, and tells each step which of them it is on.
func (p *poolUpdate) sideBySide(nodes []*oldNode, tasks int, step func(n *oldNode, task int) error) error {
	queue := slices.DeleteFunc(slices.Clone(nodes), func(n *oldNode) bool { return n.done })
	running := min(tasks, len(queue))
	var ended sim.Signal
	for task := range running {
		p.actor.Go(func() {
			for err := error(nil); err == nil && p.failure == nil && len(queue) > 0; {
				n := queue[0]
				queue = queue[1:]
				err = step(n, task)
			}
			running--
			ended.Notify()
		})
	}
	for running > 0 {
		ended.Wait(p.kernel, sim.Forever)
	}
	if p.failure != nil {
		return errStopped
	}
	return nil
}

// update takes one node through its steps. The first tasks are those of the surge.
func (p *poolUpdate) update(n *oldNode, task int) error {
	s := p.Strategy
	p.target(n)
	if s.spares == oneForEach && task < p.pace.Surge && !n.drained {
		name := p.order(n)
		if !slices.ContainsFunc(s.notAwaited, func(label string) bool { return n.Labels[label] == "true" }) {
			if err := p.awaitJoin(n.Name, name, p.after(s.joinTimeout)); err != nil {
				return err
			}
		}
	}
	if err := p.vacate(n); err != nil || s.soak > 0 {
		return err
	}
	return p.renew(n)
}

func (p *poolUpdate) target(n *oldNode) {
	if !n.targeted {
		n.targeted, n.cause = true, p.record(n, verbs.NodeTargeted, "to be updated by "+p.Strategy.tool)
	}
}

func (p *poolUpdate) order(n *oldNode) string {
	if n.replacement == "" {
		p.kernel.Because(n.cause)
		n.replacement = p.Machines.Create(n.Node, "")
	}
	return n.replacement
}

// renew hands a drained node's machine over, and waits until the pool is whole again.
func (p *poolUpdate) renew(n *oldNode) error {
	s := p.Strategy
	if !n.released {
		if p.failure != nil {
			return errStopped
		}
		p.release(n)
		p.pause(s.afterRemoval)
	}
	var err error
	switch {
	case s.validate != nil:
		err = s.validate(p, n.awaited)
	case s.renewal != replace:
		err = p.awaitReturn(n)
	case n.awaited != "":
		err = p.awaitJoin(n.Name, n.awaited, p.after(s.joinTimeout))
	}
	if err == nil {
		p.finish(n)
	}
	return err
}

func (p *poolUpdate) finish(n *oldNode) {
	note := "runs the new version"
	if n.replacement != "" {
		note = "replaced by " + n.replacement
	}
	n.done = true
	p.record(n, verbs.NodeUpdated, note)
}

func (p *poolUpdate) release(n *oldNode) {
	node := cmp.Or(p.nodes.get(n.Name), n.Node)
	n.released, n.bootID = true, node.Status.NodeInfo.BootID
	switch p.kernel.Because(n.cause); p.Strategy.renewal {
	case reboot:
		p.Machines.Reboot(n.Name)
	case reimage:
		p.Machines.Reimage(n.Node)
	default:
		p.Machines.Remove(n.Name)
		if next := p.nextToReplace(n); next != nil {
			n.awaited = p.order(next)
		}
	}
}

// nextToReplace is the node whose replacement follows the removal of another.
// If that one's came ahead, it is one that has none, in the same zone if possible.
func (p *poolUpdate) nextToReplace(removed *oldNode) (next *oldNode) {
	if removed.replacement == "" || p.Strategy.spares != ahead {
		return removed
	}
	for _, n := range p.old {
		if n.replacement == "" && (next == nil || zoneOf(next.Node) != zoneOf(removed.Node) && zoneOf(n.Node) == zoneOf(removed.Node)) {
			next = n
		}
	}
	return next
}

func (p *poolUpdate) awaitJoin(old, name string, deadline time.Duration) error {
	problem := Problem{
		Subject: nodeKey(name), Node: old, Event: p.kernel.Cause(), Message: "the new node " + name + " has not joined",
		Advice: "Check the zone's capacity, the account's quota, and that a new machine can reach the API server.",
	}
	defer p.waitsFor(problem)()
	if p.await(name, deadline, ready) {
		return nil
	}
	problem.Message = fmt.Sprintf("the new node %s had not joined after %s (%s)", name, short(p.Strategy.joinTimeout), p.Strategy.joinFailure)
	return p.giveUp(problem)
}

// awaitReturn waits for a node that keeps its name, and lets it take pods again.
func (p *poolUpdate) awaitReturn(n *oldNode) error {
	over := p.waitsFor(Problem{
		Subject: nodeKey(n.Name), Node: n.Name, Event: n.cause, Message: n.Name + " has not come back", Advice: "Repair the node, or remove it from the cluster.",
	})
	back := p.await(n.Name, drain.Never, func(node *corev1.Node) bool {
		// A node that someone deleted cannot come back from a reboot.
		return ready(node) && node.Status.NodeInfo.BootID != n.bootID || node == nil && p.Strategy.renewal == reboot
	})
	if over(); !back {
		return errStopped
	}
	if err := p.setMark(n, cordon, false); err != nil {
		return err
	}
	p.record(n, verbs.Uncordoned, "")
	return nil
}

func (p *poolUpdate) removeBuffers() error {
	for _, name := range p.buffers[len(p.leftover):] {
		node := &corev1.Node{}
		node.Name = name
		p.leftover = append(p.leftover, &oldNode{Node: node, cause: p.cause})
	}
	return p.sideBySide(p.leftover, len(p.leftover), func(n *oldNode, _ int) error {
		err := p.vacate(n)
		if n.done = err == nil; n.done {
			p.Machines.Remove(n.Name)
		}
		return err
	})
}

func (p *poolUpdate) record(n *oldNode, verb, note string) sim.EventID {
	p.kernel.Because(n.cause)
	return p.kernel.Record(sim.Event{Verb: verb, Key: nodeKey(n.Name), Note: note})
}
