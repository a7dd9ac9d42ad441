package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	notHelpful = "Preemption is not helpful for scheduling"
	noVictims  = "No preemption victims found for incoming pod"
	// noClaims is what the plug-in for dynamic resource claims says of a pod that has none.
	noClaims = "no new claims to deallocate"
	// noState is its error if the pod was turned down before its turn. Preemption is then not mentioned.
	noState = "not found"
)

// preemption is a way to make room. With no node, it gives up an earlier one.
type preemption struct {
	node *node
	// victims has the most important first.
	victims []*pod
	// violations counts the victims that their budgets would refuse.
	violations int
}

// planPreemption finds the cheapest way to make room, or says why there is none.
func (a *attempt) planPreemption() (plan *preemption, why string) {
	p := a.pod
	if ptr.Deref(p.object.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return nil, "not eligible due to preemptionPolicy=Never."
	}
	var promising []*node
	for i, n := range a.candidates {
		if a.obstacle == "" && a.verdicts[i]&^curable == 0 {
			promising = append(promising, n)
		}
	}
	if slices.Contains(promising, p.nominated) &&
		slices.ContainsFunc(p.nominated.pods, func(other *pod) bool { return other.priority < p.priority && other.leavingForPreemption() }) {
		return nil, "not eligible due to a terminating pod on the nominated node."
	}
	total := len(a.ordered())
	nodes := histogram{notHelpful: total - len(promising), noVictims: len(promising)}
	if len(promising) == 0 || !a.hasBelow(p.priority) {
		return &preemption{}, nodes.message(total)
	}
	start, found, enough := a.env.Rand().IntN(len(promising)), 0, max(len(promising)/10, 100)
	for i := 0; i < len(promising) && (found < enough || plan.violations > 0); i++ {
		n := promising[(start+i)%len(promising)]
		if option, verdict := a.victimsOn(n); option != nil {
			if found++; plan == nil || option.compare(plan) < 0 {
				plan = option
			}
		} else if verdict != 0 {
			// What stands in the way of preemption is also worth waking for.
			a.rejected |= verdict
			nodes[noVictims]--
			a.addReasons(nodes, []*node{n}, []reason{verdict})
		}
	}
	if plan == nil {
		return &preemption{}, nodes.message(total)
	}
	return plan, ""
}

func (p *pod) leavingForPreemption() bool {
	target := nodekit.PodCondition(p.object, corev1.DisruptionTarget)
	return p.preempted || p.object.DeletionTimestamp != nil && target != nil && target.Reason == corev1.PodReasonPreemptionByScheduler
}

// victimsOn takes every lower pod off a node, and puts back as many as it can,
// those under a budget first. The verdict is set if even the empty node will not do.
func (a *attempt) victimsOn(n *node) (*preemption, reason) {
	lower := slices.DeleteFunc(slices.Clone(n.pods), func(other *pod) bool { return other.priority >= a.pod.priority || kube.MirrorPod(other.object) })
	if len(lower) == 0 {
		return nil, 0
	}
	slices.SortFunc(lower, moreImportant)
	counts := a.counts
	defer func() {
		for _, other := range lower {
			if other.node == nil {
				a.place(other, n)
			}
		}
		a.counts = counts
	}()
	judge := func() reason {
		if len(a.consulted) > 0 {
			a.recount()
		}
		return a.judge(n)
	}
	for _, other := range lower {
		a.unplace(other)
	}
	if verdict := judge(); verdict != 0 {
		return nil, verdict
	}
	plan := &preemption{node: n}
	protected, free := a.splitByBudget(lower)
	for i, other := range slices.Concat(protected, free) {
		if a.place(other, n); judge() != 0 {
			a.unplace(other)
			plan.victims = append(plan.victims, other)
			if i < len(protected) {
				plan.violations++
			}
		}
	}
	if len(plan.victims) == 0 {
		return nil, 0
	}
	slices.SortFunc(plan.victims, moreImportant)
	return plan, 0
}

func (a *attempt) splitByBudget(pods []*pod) (protected, free []*pod) {
	spent := map[*policyv1.PodDisruptionBudget]int32{}
	for _, p := range pods {
		over := false
		for _, budget := range kube.Budgets.Selecting(a.view, p.object.Namespace, p.object.Labels) {
			// Unlike eviction, preemption takes an empty selector to match nothing.
			selector := budget.Spec.Selector
			if _, counted := budget.Status.DisruptedPods[p.object.Name]; !counted && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
				spent[budget]++
				over = over || spent[budget] > budget.Status.DisruptionsAllowed
			}
		}
		if over {
			protected = append(protected, p)
		} else {
			free = append(free, p)
		}
	}
	return protected, free
}

func moreImportant(a, b *pod) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), a.started().Compare(b.started()),
		cmp.Compare(a.object.Namespace, b.object.Namespace), cmp.Compare(a.object.Name, b.object.Name))
}

// started puts a pod that has yet to start after all that have.
func (p *pod) started() time.Time {
	if start := p.object.Status.StartTime; start != nil {
		return start.Time
	}
	return time.Unix(math.MaxUint32, 0)
}

// compare is negative if this plan does less harm.
func (plan *preemption) compare(other *preemption) int {
	return cmp.Or(
		cmp.Compare(plan.violations, other.violations),
		cmp.Compare(plan.victims[0].priority, other.victims[0].priority),
		cmp.Compare(plan.prioritySum(), other.prioritySum()),
		cmp.Compare(len(plan.victims), len(other.victims)),
		other.victims[0].started().Compare(plan.victims[0].started()),
	)
}

// prioritySum shifts priorities above zero, lest more victims make a lower sum.
func (plan *preemption) prioritySum() (sum int64) {
	for _, victim := range plan.victims {
		sum += int64(victim.priority) - math.MinInt32
	}
	return sum
}

// preempt deletes the victims outright: their budgets were only a preference.
func (s *scheduler) preempt(p *pod, plan *preemption) error {
	if plan == nil || plan.node == nil {
		return nil
	}
	for _, other := range slices.Clone(plan.node.nominated) {
		if other.priority < p.priority {
			s.nominate(other, nil)
			s.queue.add(other)
		}
	}
	kernel := s.env.Kernel()
	message := fmt.Sprintf("Preempted by pod %s/%s on node %s", p.object.Namespace, p.object.Name, plan.node.name)
	for _, victim := range plan.victims {
		if victim.phase == provisioning {
			s.forget(victim)
		} else if victim.object.DeletionTimestamp == nil && !victim.preempted {
			cause := kernel.Because(s.env.Event(victim.object, "Preempted", message))
			err := nodekit.Disrupt(s.env, victim.object, corev1.PodReasonPreemptionByScheduler, message, false)
			if kernel.Because(cause); err != nil {
				// Without its nomination the pod is free to try again.
				s.nominate(p, nil)
				return err
			}
			victim.preempted = true
		}
	}
	return nil
}
