package strategies

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/sim"
)

// retryDelay is the wait after a request has failed.
const retryDelay = 5 * time.Second

// nodeCache saves copying the nodes that have not changed. Its methods are for
// tasks, and wait while the server cannot be read.
type nodeCache struct {
	*Engine
	// known has nil for a node that has changed since it was read.
	known  map[string]*corev1.Node
	listed bool
	// signals wake the tasks that wait for a node.
	signals map[string]*sim.Signal
}

func (c *nodeCache) changed(name string) {
	c.known[name] = nil
	if signal := c.signals[name]; signal != nil {
		signal.Notify()
	}
}

func (c *nodeCache) signal(name string) *sim.Signal {
	if c.signals[name] == nil {
		c.signals[name] = &sim.Signal{}
	}
	return c.signals[name]
}

func (c *nodeCache) wakeAll() {
	for _, name := range slices.Sorted(maps.Keys(c.signals)) {
		c.signals[name].Notify()
	}
}

// get returns nil if there is no such node.
func (c *nodeCache) get(name string) *corev1.Node {
	for c.known[name] == nil {
		node, err := c.Kubernetes.CoreV1().Nodes().Get(c.ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			delete(c.known, name)
			return nil
		case err != nil:
			c.kernel.Sleep(retryDelay)
		default:
			c.known[name] = node
		}
	}
	return c.known[name]
}

func (c *nodeCache) list() (nodes []*corev1.Node) {
	if !c.listed {
		list := read(c.Engine, func() (*corev1.NodeList, error) {
			return c.Kubernetes.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
		})
		for i := range list.Items {
			c.known[list.Items[i].Name] = &list.Items[i]
		}
		c.listed = true
	}
	for _, name := range slices.Sorted(maps.Keys(c.known)) {
		if node := c.get(name); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// read repeats a read until it succeeds.
func read[T any](e *Engine, request func() (T, error)) T {
	for {
		if result, err := request(); err == nil {
			return result
		}
		e.kernel.Sleep(retryDelay)
	}
}

func ready(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// mark is a way to keep pods off a node: a taint, or else a cordon.
type mark struct{ taint *corev1.Taint }

var cordon = &mark{}

func (m *mark) on(node *corev1.Node) bool {
	if m.taint == nil {
		return node.Spec.Unschedulable
	}
	return slices.ContainsFunc(node.Spec.Taints, m.is)
}

func (m *mark) is(taint corev1.Taint) bool { return m.taint.MatchTaint(&taint) }

func (m *mark) set(node *corev1.Node, on bool) {
	switch {
	case m.taint == nil:
		node.Spec.Unschedulable = on
	case on:
		node.Spec.Taints = append(node.Spec.Taints, *m.taint)
	default:
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, m.is)
	}
}

func (m *mark) verb(on bool) string {
	verb := "cordon"
	if m.taint != nil {
		verb = "taint"
	}
	if !on {
		return "un" + verb
	}
	return verb
}

// setMark tries until the node has the mark, or has it no longer. A tool with a
// drain timeout gives up when that has passed.
func (p *poolUpdate) setMark(n *oldNode, m *mark, on bool) error {
	deadline := drain.Never
	if p.Strategy.atDeadline == fail {
		deadline = p.after(p.drainTimeout())
	}
	for {
		node := p.nodes.get(n.Name)
		if node == nil || m.on(node) == on {
			return nil
		}
		node = node.DeepCopy()
		m.set(node, on)
		p.kernel.Because(n.cause)
		p.kernel.Explain(m.verb(on))
		_, err := p.writer.CoreV1().Nodes().Update(p.ctx, node, metav1.UpdateOptions{})
		if err == nil {
			return nil
		}
		problem := Problem{
			Subject: nodeKey(n.Name), Node: n.Name, Event: sim.EventID(p.kernel.Trace().Len()),
			Message: fmt.Sprintf("the %s of %s is refused: %v", m.verb(on), n.Name, err), Advice: "Remove the cause of the refusal.",
		}
		if p.failure != nil || p.kernel.Elapsed() >= deadline {
			p.kernel.Because(problem.Event)
			return p.giveUp(problem)
		}
		over := p.waitsFor(problem)
		p.kernel.Sleep(retryDelay)
		over()
	}
}

// after is the elapsed time at which a timeout ends. Zero is no timeout.
func (p *poolUpdate) after(timeout time.Duration) time.Duration {
	if timeout == 0 {
		return drain.Never
	}
	return p.kernel.Elapsed() + timeout
}

// await waits until a condition holds of a node, which is nil while there is
// none, and reports whether that came before the deadline and any failure.
func (p *poolUpdate) await(name string, deadline time.Duration, holds func(*corev1.Node) bool) bool {
	for !holds(p.nodes.get(name)) {
		left := deadline - p.kernel.Elapsed()
		if left <= 0 || p.failure != nil {
			return false
		}
		if deadline == drain.Never {
			left = sim.Forever
		}
		p.nodes.signal(name).Wait(p.kernel, left)
	}
	return true
}

// pause is a wait that the tool makes on purpose.
func (p *poolUpdate) pause(duration time.Duration) {
	if duration > 0 {
		p.Expect(duration)
		p.kernel.Sleep(duration)
	}
}
