package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
)

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// attempt is one try at placing a pod, with all that is worked out once for it.
type attempt struct {
	*scheduler
	pod *pod
	// obstacle is a failure that has nothing to do with any node.
	obstacle string
	// candidates are the nodes worth a look. The verdicts are in their order.
	candidates []*node

	toleratesCordon bool
	nodeAffinity    *nodeTest
	named           func(*corev1.Node) int64
	storage         storageNeeds
	terms           []term
	counts

	// What decides which changes wake the pod.
	rejected     reason
	consulted    []*tally
	honorsTaints bool

	// chosen is the node of a pod that waits for its claims.
	chosen *node
}

// counts are the parts of an attempt that depend on where other pods are. They
// are valid only until the next attempt begins.
type counts struct {
	spread   []spreadRule
	affinity affinityRules
}

func (s *scheduler) newAttempt(p *pod) *attempt {
	for _, t := range s.topologies {
		t.lent = 0
	}
	spec := &p.object.Spec
	a := &attempt{scheduler: s, pod: p, candidates: s.ordered(), terms: termsOf(p.object)}
	a.toleratesCordon = nodekit.Toleration(spec.Tolerations, &cordon) != nil
	var required *corev1.NodeSelector
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		required = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if names := namedNodes(required); names != nil {
		a.candidates, a.named = nil, compileSelector(spec.NodeSelector, required)
		for _, name := range names {
			if n := s.nodes[name]; n != nil && n.object != nil {
				a.candidates = append(a.candidates, n)
			}
		}
	} else {
		a.nodeAffinity = s.selectorTest(spec.NodeSelector, required)
	}
	if a.obstacle = a.planStorage(); a.obstacle == "" {
		a.recount()
	}
	return a
}

func (a *attempt) recount() {
	a.counts = counts{a.spreadRules(a.pod.object.Spec.TopologySpreadConstraints, corev1.DoNotSchedule), a.countAffinity()}
}

func (a *attempt) consult(t *tally) *tally {
	if !slices.Contains(a.consulted, t) {
		a.consulted = append(a.consulted, t)
	}
	return t
}

// choose returns the best node, or nil if the pod fits none.
func (a *attempt) choose() *node {
	if a.obstacle != "" {
		return nil
	}
	if n := a.pod.nominated; n != nil && n.object != nil && a.judge(n) == 0 {
		return n
	}
	total := len(a.candidates)
	if total == 0 {
		return nil
	}
	a.feasible, a.verdicts = a.feasible[:0], slices.Grow(a.verdicts[:0], total)[:total]
	at, enough := a.next%total, enoughNodes(total)
	for seen := 0; seen < total && len(a.feasible) < enough; seen++ {
		n := a.candidates[at]
		verdict := a.judge(n)
		if verdict == 0 {
			a.feasible = append(a.feasible, n)
		}
		a.verdicts[at], a.rejected = verdict, a.rejected|verdict
		if at++; at == total {
			at = 0
		}
	}
	if a.named == nil {
		a.next = at
	}
	if len(a.feasible) == 0 {
		return nil
	}
	return a.best(a.feasible)
}

// enoughNodes is how many feasible nodes end the search in a large cluster.
func enoughNodes(total int) int { return max(total*max(50-total/125, 5)/100, 100) }

// judge filters a node with and without the pods that room is held for there.
func (a *attempt) judge(n *node) reason {
	if len(n.nominated) == 0 {
		return a.filter(n)
	}
	if nominees := a.nomineesOn(n); len(nominees) > 0 {
		counts := a.counts
		for _, nominee := range nominees {
			a.place(nominee, n)
		}
		a.recount()
		verdict := a.filter(n)
		for _, nominee := range nominees {
			a.unplace(nominee)
		}
		if a.counts = counts; verdict != 0 {
			return verdict
		}
	}
	return a.filter(n)
}

// nomineesOn returns the nominated pods that have a better right to a node.
func (a *attempt) nomineesOn(n *node) []*pod {
	var nominees []*pod
	for _, other := range n.nominated {
		if other != a.pod && other.node == nil && other.priority >= a.pod.priority {
			nominees = append(nominees, other)
		}
	}
	return nominees
}

// filter gives the reasons of the first filter that rejects a node.
func (a *attempt) filter(n *node) reason {
	switch {
	case n.cordoned && !a.toleratesCordon:
		return unschedulable
	case !a.tolerates(n):
		return untoleratedTaint
	case !a.selects(n):
		return nodeAffinity
	case len(a.pod.ports) > 0 && n.portTaken(a.pod.ports):
		return portTaken
	}
	if why := n.lacks(&a.pod.requests); why != 0 {
		return why
	}
	if a.storage.any {
		if why := a.filterStorage(n); why != 0 {
			return why
		}
	}
	if why := filterSpread(a.spread, n); why != 0 {
		return why
	}
	return a.affinity.filter(n)
}

// admits reports whether a node could take the pod if no other were in the way.
func (a *attempt) admits(n *node) bool {
	return a.obstacle == "" && n.object != nil && (!n.cordoned || a.toleratesCordon) && a.tolerates(n) && a.selects(n) &&
		allPass(a.storage.affinities, n) && n.lacks(&a.pod.requests)&tooSmall == 0
}

func (a *attempt) selects(n *node) bool {
	if a.named != nil {
		return slices.Contains(a.candidates, n) && a.named(n.object) != 0
	}
	return a.nodeAffinity.passes(n)
}

func (a *attempt) tolerates(n *node) bool { return n.taints.untolerated(a.pod.object).forbidding == 0 }
