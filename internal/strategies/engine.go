package strategies

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// Machines is the cloud under the nodes. Its methods return at once.
type Machines interface {
	// Create orders a machine from the template of a node's pool, and returns the
	// name that it will join under. An empty zone means the node's own.
	Create(like *corev1.Node, zone string) string
	// Reimage makes a machine afresh, under the name that it has.
	Reimage(*corev1.Node)
	Reboot(node string)
	// Remove takes a machine and its node away, or calls its order off.
	Remove(node string)
	// MakeRoom orders the machines that the pods of a node need, if the other
	// nodes cannot take them. If a pod would fit nowhere, it orders none and
	// returns that pod and the reason.
	MakeRoom(node string) (ordered []string, misfit *corev1.Pod, why string)
	// Troubled reports whether some new machines cannot be had just now.
	Troubled() bool
}

// Cluster is all that the engine reaches a cluster through, but for its writes.
// These tools read from the server and not from a cache, so it must not lag.
type Cluster struct {
	Kubernetes kubernetes.Interface
	Dynamic    dynamic.Interface
	Watcher    api.Watcher
	Machines   Machines
	// Expect is told of each wait that has a known end, which is no hang however long it is.
	Expect func(time.Duration)
	// Report is called when a tool gives up or uses force, and Changed when
	// [Engine.Done] or [Engine.Failed] may have changed.
	Report  func(Problem)
	Changed func()
}

// Engine updates pools. It keeps how far each node has come, as a provider's
// database would, so an update goes on after a restart or a failure.
type Engine struct {
	Cluster
	ctx    context.Context
	kernel *sim.Kernel
	drains *drain.Tracker
	nodes  nodeCache
	pools  []*poolUpdate
	// stirred is notified of any change to nodes, pods and what governs their disruption.
	stirred sim.Signal
	// critical is nil unless a tool validates the cluster.
	critical *criticalPods

	actor  *sim.Actor
	writer kubernetes.Interface
}

// New returns an engine that has nothing to do.
func New(kernel *sim.Kernel, cluster Cluster) *Engine {
	e := &Engine{Cluster: cluster, ctx: context.Background(), kernel: kernel, drains: drain.Track(kernel, cluster.Kubernetes, cluster.Watcher)}
	e.nodes = nodeCache{Engine: e, known: map[string]*corev1.Node{}, signals: map[string]*sim.Signal{}}
	cluster.Watcher.Watch(schema.GroupKind{}, func(key sim.Key) {
		switch key.Kind {
		case "Node":
			e.nodes.changed(key.Name)
			e.stirred.Notify()
		case "Pod", "PodDisruptionBudget", "NodePool":
			e.stirred.Notify()
		}
	})
	return e
}

// Run has the actor do the work, with a client of its own, until it is killed.
func (e *Engine) Run(actor *sim.Actor, writer kubernetes.Interface) {
	e.actor, e.writer = actor, writer
	for _, p := range e.pools {
		p.running = false
	}
	e.advance()
}

// Update starts on the pools. The last update must be done.
func (e *Engine) Update(pools []Pool) {
	e.pools = nil
	for _, controlPlane := range []bool{true, false} {
		for _, pool := range pools {
			if pool.ControlPlane == controlPlane {
				e.pools = append(e.pools, e.newPoolUpdate(pool))
			}
		}
	}
	e.advance()
}

// Retry starts the pools that have failed again, where they stopped.
func (e *Engine) Retry() {
	for _, p := range e.pools {
		if p.retry = p.failure != nil; !p.retry {
			continue
		}
		// A drain that a restart cut short never failed, and gets its whole time again too.
		for _, n := range slices.Concat(p.old, p.leftover) {
			if !n.drained {
				n.deadline = 0
			}
		}
	}
	e.advance()
}

// Done reports whether every pool is updated.
func (e *Engine) Done() bool {
	return !slices.ContainsFunc(e.pools, func(p *poolUpdate) bool { return !p.done })
}

// ControlPlaneDone reports whether the pools of the control plane are updated.
func (e *Engine) ControlPlaneDone() bool {
	return !slices.ContainsFunc(e.pools, func(p *poolUpdate) bool { return p.ControlPlane && !p.done })
}

// Failed returns why the first tool gave up, or nil.
func (e *Engine) Failed() *Problem {
	for _, p := range e.pools {
		if p.failure != nil && !p.retry {
			return p.failure
		}
	}
	return nil
}

// Abandoned reports whether a node is in a pool whose update has failed.
func (e *Engine) Abandoned(node string) bool {
	return slices.ContainsFunc(e.pools, func(p *poolUpdate) bool {
		return p.failure != nil && (slices.Contains(p.buffers, node) || slices.ContainsFunc(p.old, func(n *oldNode) bool { return n.Name == node }))
	})
}

// Waiting returns what holds up the pools that have not failed, but for the
// pods that a drain is trying to evict.
func (e *Engine) Waiting() (problems []Problem) {
	for _, p := range e.pools {
		if p.failure == nil {
			problems = append(problems, p.waiting()...)
		}
	}
	return problems
}

// Settings says in a few words how a pool is updated.
func (e *Engine) Settings(pool Pool) string {
	if pool.Strategy == karpenterDrift {
		return e.driftSettings(pool)
	}
	return pool.settings()
}

// advance starts the pools whose turn it is.
func (e *Engine) advance() {
	if e.actor == nil || !e.actor.Alive() {
		return
	}
	busy := map[*Strategy]bool{}
	for _, p := range e.pools {
		if p.done {
			continue
		}
		inTurn := p.ControlPlane || e.ControlPlaneDone()
		if inTurn && !p.running && !busy[p.Strategy] && (p.failure == nil || p.retry) {
			p.running, p.failure, p.retry = true, nil, false
			e.actor.Go(func() {
				p.done = p.run() == nil
				p.running = false
				e.advance()
			})
		}
		busy[p.Strategy] = busy[p.Strategy] || !p.Strategy.together || p.ControlPlane
	}
	e.Changed()
}
