package strategies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/internal/verbs"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/upsim/upsim/internal/drain"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/sim"
)

const driftPoll = 10 * time.Second

var disrupted = &mark{&karpenter.Disrupted}

// nodePool reads a pool's NodePool, and lays the pool's own settings over it.
// One that is missing has the defaults.
func (e *Engine) nodePool(pool Pool) (*karpenter.NodePool, error) {
	nodePool := &karpenter.NodePool{}
	for _, resource := range karpenter.Resources {
		object, err := e.Dynamic.Resource(resource).Get(e.ctx, pool.Name, metav1.GetOptions{})
		if err == nil {
			nodePool = karpenter.Read(object)
			break
		}
		if !apierrors.IsNotFound(err) {
			return nodePool, err
		}
	}
	nodePool.Override(pool.MaxUnavailable, pool.DrainTimeout)
	return nodePool, nil
}

func (e *Engine) driftSettings(pool Pool) string {
	// While it cannot be read, the defaults are all there is to tell.
	nodePool, _ := e.nodePool(pool)
	if period := nodePool.GracePeriod(); period > 0 {
		return nodePool.DescribeBudgets() + ", terminationGracePeriod " + short(period)
	}
	return nodePool.DescribeBudgets() + ", no terminationGracePeriod"
}

// drift disrupts nodes as the budgets allow, and skips those that it may not touch.
func drift(p *poolUpdate) error {
	empty := map[*oldNode]int{}
	for _, n := range p.old {
		empty[n] = min(len(p.pods(n, func(pod *corev1.Pod) bool { return !karpenter.Reschedulable(pod) })), 1)
	}
	slices.SortStableFunc(p.old, func(a, b *oldNode) int {
		return cmp.Or(cmp.Compare(empty[a], empty[b]), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	for _, n := range p.old {
		if n.targeted && !n.done {
			p.actor.Go(func() { p.disrupt(n) })
		}
	}
	for slices.ContainsFunc(p.old, func(n *oldNode) bool { return !n.done }) {
		timeout := sim.Forever
		if next := p.disruptSome(); !next.IsZero() {
			timeout = next.Sub(p.kernel.Now())
			p.Expect(timeout)
		}
		if p.Machines.Troubled() && (timeout == sim.Forever || timeout > time.Minute) {
			timeout = time.Minute // nothing in the cluster shows when that ends
		}
		p.stirred.Wait(p.kernel, timeout)
		p.kernel.Sleep(driftPoll)
	}
	return nil
}

// disruptSome starts on the nodes that can go now. It returns when time alone
// will let another go, or the zero time.
func (p *poolUpdate) disruptSome() (next time.Time) {
	nodePool := read(p.Engine, func() (*karpenter.NodePool, error) { return p.nodePool(p.Pool) })
	total, busy, unready := p.countForBudget()
	allowed, opens := nodePool.Allowed(p.kernel.Now(), total), nodePool.Opens(p.kernel.Now(), total, busy+len(unready))
	for _, n := range p.old {
		if n.done || n.targeted {
			continue
		}
		node := p.nodes.get(n.Name)
		if node == nil {
			n.done, n.skipped = true, nil
			continue
		}
		var problem *Problem
		var until time.Time
		if allowed > busy+len(unready) {
			problem, until = p.obstacle(n, node, nodePool)
		} else if busy > 0 {
			n.skipped = nil
			continue
		} else {
			problem, until = overBudget(p.Name, nodePool, allowed, unready), opens
		}
		if problem != nil {
			if p.skip(n, problem); !until.IsZero() && (next.IsZero() || until.Before(next)) {
				next = until
			}
			continue
		}
		n.skipped, busy = nil, busy+1
		p.target(n)
		// The taint is set before the next node is looked at, or pods would be planned onto this one.
		if p.setMark(n, disrupted, true) == nil {
			p.actor.Go(func() { p.disrupt(n) })
		}
	}
	return next
}

// countForBudget counts the pool's nodes and those being disrupted, and names the others that are not ready.
func (p *poolUpdate) countForBudget() (total, busy int, unready []string) {
	state := map[string]*oldNode{}
	for _, n := range p.old {
		state[n.Name] = n
	}
	for _, node := range p.nodes.list() {
		n := state[node.Name]
		if n == nil && node.Labels[karpenter.PoolLabel] != p.Name {
			continue
		}
		total++
		if n != nil && n.targeted {
			busy++
		} else if !ready(node) {
			unready = append(unready, node.Name)
		}
	}
	return total, busy, unready
}

func overBudget(name string, nodePool *karpenter.NodePool, allowed int, unready []string) *Problem {
	problem := &Problem{
		Subject: sim.Key{Group: karpenter.Kind.Group, Kind: karpenter.Kind.Kind, Name: name},
		Message: "the NodePool allows no node to be disrupted for drift (" + nodePool.DescribeBudgets() + ")",
		Advice:  "Give the NodePool a budget that allows the reason Drifted at some time.",
	}
	if allowed > 0 {
		problem.Message = "the NodePool's budget is used up by nodes that are not ready: " + strings.Join(unready, ", ")
		problem.Advice = "Repair those nodes or delete them, or raise the NodePool's budget."
	}
	return problem
}

func (p *poolUpdate) skip(n *oldNode, problem *Problem) {
	problem.Node = n.Name
	if n.skipped != nil && n.skipped.Subject == problem.Subject {
		problem.Event = n.skipped.Event
	} else {
		problem.Event = p.record(n, "NodeSkipped", problem.Message)
	}
	problem.Message = "Karpenter never disrupts " + n.Name + ": " + problem.Message
	n.skipped = problem
}

// obstacle says why a node may not go, and when that ends by itself. If it may, room is made for its pods.
func (p *poolUpdate) obstacle(n *oldNode, node *corev1.Node, nodePool *karpenter.NodePool) (*Problem, time.Time) {
	if node.Annotations[karpenter.DoNotDisrupt] == "true" {
		return &Problem{Subject: nodeKey(n.Name), Message: "it has the annotation " + karpenter.DoNotDisrupt, Advice: "Remove the annotation from the node."}, time.Time{}
	}
	if nodePool.GracePeriod() == 0 {
		for _, pod := range p.pods(n, func(pod *corev1.Pod) bool { return !karpenter.Active(pod) }) {
			if protected, until := karpenter.Protected(pod, p.kernel.Now()); protected {
				return &Problem{
					Subject: podKey(pod), Pod: pod, Message: fmt.Sprintf("pod %s has the annotation %s", pod.Name, karpenter.DoNotDisrupt),
					Advice: "Move the pod yourself when it may be stopped, or give the NodePool a terminationGracePeriod, after which it is deleted.",
				}, until
			}
			if why := p.budgetKeeps(pod); why != "" {
				return &Problem{Subject: podKey(pod), Pod: pod, Budgeted: true, Message: why}, time.Time{}
			}
		}
	}
	p.kernel.Because(n.cause)
	room, misfit, why := p.Machines.MakeRoom(n.Name)
	if misfit != nil {
		return &Problem{
			Subject: podKey(misfit), Pod: misfit, Message: fmt.Sprintf("pod %s would fit on no other node, old or new: %s", misfit.Name, why),
			Advice: "Let a NodePool make a node that the pod can run on: check its limits, requirements and taints.",
		}, time.Time{}
	}
	n.room = room
	return nil, time.Time{}
}

// budgetKeeps says how disruption budgets stand in the way of a pod's eviction, if they do.
func (p *poolUpdate) budgetKeeps(pod *corev1.Pod) string {
	if karpenter.Stays(pod) {
		return ""
	}
	budgets := read(p.Engine, func() (*policyv1.PodDisruptionBudgetList, error) {
		return p.Kubernetes.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(p.ctx, metav1.ListOptions{})
	}).Items
	budgets = slices.DeleteFunc(budgets, func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	switch {
	case len(budgets) > 1:
		return fmt.Sprintf("pod %s has more than one disruption budget", pod.Name)
	case len(budgets) == 0 || budgets[0].Status.DisruptionsAllowed > 0:
		return ""
	}
	if policy := budgets[0].Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow && !podReady(pod) {
		return ""
	}
	return fmt.Sprintf("the disruption budget %s prevents the eviction of pod %s", budgets[0].Name, pod.Name)
}

// disrupt waits for the nodes that are to take a node's pods, then drains and removes it.
func (p *poolUpdate) disrupt(n *oldNode) {
	defer p.stirred.Notify()
	if p.setMark(n, disrupted, true) != nil {
		return
	}
	deadline := p.after(p.Strategy.joinTimeout)
	for _, name := range n.room {
		if n.deadline == 0 && !p.await(name, deadline, ready) {
			// Karpenter takes the taint off, and later begins again.
			p.waitsFor(Problem{
				Subject: nodeKey(n.Name), Node: n.Name, Event: p.record(n, verbs.Uncordoned, "its replacement "+name+" has not joined"),
				Message: fmt.Sprintf("the replacements of %s do not join within %s", n.Name, short(p.Strategy.joinTimeout)),
				Advice:  "Check the zone's capacity, the account's quota, and that a new machine can reach the API server.",
			})
			n.targeted = p.setMark(n, disrupted, false) != nil
			return
		}
	}
	delete(p.waits, n.Name+" "+nodeKey(n.Name).String())
	if !n.drained {
		p.beginDrain(n, read(p.Engine, func() (*karpenter.NodePool, error) { return p.nodePool(p.Pool) }).GracePeriod())
		p.terminate(n)
		p.endDrain(n)
	}
	p.Machines.Remove(n.Name)
	p.await(n.Name, drain.Never, func(node *corev1.Node) bool { return node == nil })
	n.replacement = strings.Join(n.room, ", ")
	p.finish(n)
}
