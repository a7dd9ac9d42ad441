package strategies

import (
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/sim"
)

// Problem is what made a tool give up, use force or wait.
type Problem struct {
	// Subject is the object at fault. If that is a pod, Pod has it.
	Subject sim.Key
	Pod     *corev1.Pod
	// Budgeted is set if a disruption budget is what keeps the pod.
	Budgeted bool
	// CameBack is set if the pod came to the node during the drain.
	CameBack bool
	// Forced is set if the tool went on regardless.
	Forced bool
	// Node is the old node whose update this is about, if any.
	Node string
	// Message is in the tool's words, and Detail says what a drain saw of the pod.
	Message, Detail, Advice string
	// Event is where the trace has it.
	Event sim.EventID
}

// errStopped unwinds the tasks of a pool that has failed.
var errStopped = errors.New("the update of the pool has failed")

func nodeKey(name string) sim.Key { return sim.Key{Kind: "Node", Name: name} }

func podKey(pod *corev1.Pod) sim.Key {
	return sim.Key{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
}

// giveUp stops the pool.
func (p *poolUpdate) giveUp(problem Problem) error {
	if p.failure != nil {
		return errStopped
	}
	problem.Message = p.Strategy.tool + " gave up on pool " + p.Name + ": " + problem.Message
	problem.Event = p.kernel.Record(sim.Event{Verb: "UpgradeFailed", Key: problem.Subject, Note: strings.TrimSuffix(problem.Message+": "+problem.Detail, ": ")})
	p.failure = &problem
	p.Report(problem)
	p.nodes.wakeAll()
	p.Changed()
	return errStopped
}

// force tells of a pod that the tool takes away without an eviction.
func (p *poolUpdate) force(n *oldNode, pod *corev1.Pod, message string) sim.EventID {
	event := p.record(n, verbs.DrainForced, message)
	p.Report(Problem{Subject: podKey(pod), Pod: pod, Forced: true, Node: n.Name, Message: message, Advice: p.Strategy.patience, Event: event})
	return event
}

// waitsFor notes what a node's update is waiting for, until the result is called.
func (p *poolUpdate) waitsFor(problem Problem) (over func()) {
	key := problem.Node + " " + problem.Subject.String()
	p.waits[key] = problem
	return func() { delete(p.waits, key) }
}

func (p *poolUpdate) waiting() (problems []Problem) {
	for _, key := range slices.Sorted(maps.Keys(p.waits)) {
		problems = append(problems, p.waits[key])
	}
	for _, n := range p.old {
		if n.skipped != nil {
			problems = append(problems, *n.skipped)
		}
	}
	return problems
}
