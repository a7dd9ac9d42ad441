package invariants

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// returns is how many pods of one workload beyond its replicas a drain must
// have evicted for them to be coming back.
const returns = 2

// blocker is a pod that holds up a drain.
type blocker struct {
	eviction
	// returned is how often its workload was evicted from the node, if it keeps coming back.
	returned int
}

// blockage is the finding for one workload's blockers, and the nodes that they held.
type blockage struct {
	*entry
	nodes []string
	// why follows the list of nodes in the message.
	why string
}

// blockers finds the pods that hold up drains now, by node.
func (p *Panel) blockers() (found []blocker) {
	for _, node := range kube.Nodes.List(p.in.View, "") {
		state := p.nodes.byName[node.Name]
		if state == nil || !node.Spec.Unschedulable {
			continue
		}
		granted, latest := map[*workload]int{}, []eviction{}
		for _, attempt := range state.evictions {
			e := *attempt
			w, accepted := p.census.of(e.pod), p.event(e.last).Code < 400
			if w != nil && accepted {
				if granted[w]++; granted[w] == w.replicas+returns {
					latest = append(latest, e)
				}
			}
			pod := kube.Pods.Get(p.in.View, e.pod.Namespace, e.pod.Name)
			if pod != nil && pod.UID == e.pod.UID && (pod.DeletionTimestamp == nil && !accepted || pod.DeletionTimestamp != nil && p.overdue(pod, e)) {
				e.pod = pod
				found = append(found, blocker{eviction: e})
			}
		}
		for _, e := range latest {
			found = append(found, blocker{e, granted[p.census.of(e.pod)]})
		}
	}
	return found
}

// overdue reports whether a pod has been terminating for far longer than a drain waits.
func (p *Panel) overdue(pod *corev1.Pod, e eviction) bool {
	return p.now()-p.event(e.first).At > longAgo && (len(pod.Finalizers) > 0 || p.event(e.last).Code < 400 || p.in.Kernel.Now().After(pod.DeletionTimestamp.Time))
}

// reportBlockers adds what is new to the findings, and returns the pods whose removal would help.
func (p *Panel) reportBlockers() (pods []sim.Key) {
	for _, b := range p.blockers() {
		subject, node := p.census.subjectOf(b.pod), b.pod.Spec.NodeName
		known := p.blockages[subject]
		if known == nil {
			f := p.diagnoseBlocker(b)
			f.subject, f.node, f.since = subject, node, new(p.event(b.first).At)
			f.causes = append(f.causes, p.nodes.state(node).cordon, b.first)
			f = p.excusedHang(f)
			known = &blockage{entry: p.finishing.report(f), why: f.message}
			p.blockages[subject] = known
		}
		known.nodes = with(known.nodes, node)
		known.message = fmt.Sprintf("blocks the drain of %s: %s", listed(known.nodes), known.why)
		// Removing a pod that comes back by itself helps nobody.
		if b.returned == 0 {
			pods = append(pods, kube.KeyOf(b.pod))
		}
	}
	return pods
}

func (p *Panel) diagnoseBlocker(b blocker) finding {
	pod, answer := b.pod, p.event(b.last)
	switch {
	case b.returned > 0:
		return finding{
			causes:  []sim.EventID{p.firstEviction(b)},
			message: fmt.Sprintf("its pods were evicted %d times, and each replacement came back to the cordoned node", b.returned),
			advice: "The pods tolerate node.kubernetes.io/unschedulable, or name their node. Tolerate only the taints that they need, " +
				"or use a DaemonSet, which a drain leaves alone.",
		}
	case pod.DeletionTimestamp != nil:
		f := finding{
			message: "pod " + pod.Name + " " + p.nodes.lingers(pod),
			advice:  "Let the pod go: shorten its grace period, or repair its node.",
			causes:  []sim.EventID{p.nodes.state(pod.Spec.NodeName).down},
		}
		if len(pod.Finalizers) > 0 {
			f.advice = "What removes this finalizer is not simulated. If it runs and will let the pod go, allow this finding. If not, remove the finalizer."
			f.edits = patching(kube.KeyOf(pod), `{"metadata":{"finalizers":null}}`)
		}
		return f
	}
	f := finding{advice: "Remove the cause of the refusal."}
	budgets := kube.Budgets.Selecting(p.in.View, pod.Namespace, pod.Labels)
	why := ""
	switch {
	case len(budgets) > 1:
		var names []string
		for i, budget := range budgets {
			if names = append(names, budget.Name); i > 0 {
				f.edits = append(f.edits, deleting(kube.KeyOf(budget)))
			}
		}
		why = "the budgets " + listed(names) + " all select it"
		f.advice = "Keep one budget for each pod: delete the others, or narrow their selectors."
	case len(budgets) == 1 && aboutBudget(answer):
		why, f = p.diagnoseBudget(pod, budgets[0])
	case remedy(answer.Note) != "":
		f.advice = remedy(answer.Note)
	}
	f.causes = append(f.causes, b.last)
	f.message = joined("; ", fmt.Sprintf("the eviction of pod %s was refused %s (%s)", pod.Name, counted(b.attempts, "time"), strings.TrimSuffix(answer.Note, ".")), why)
	return f
}

func (p *Panel) firstEviction(b blocker) sim.EventID {
	evictions := p.nodes.state(b.pod.Spec.NodeName).evictions
	return evictions[slices.IndexFunc(evictions, func(e *eviction) bool { return p.census.of(e.pod) == p.census.of(b.pod) })].first
}

// diagnoseBudget says why a budget never comes to allow a pod's eviction.
func (p *Panel) diagnoseBudget(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) (why string, f finding) {
	key, t := kube.KeyOf(budget), p.newTally(budget)
	needs, full := t.needs(budget), t.scale()
	scalable := p.census.of(pod) != nil
	for w := range t.members { // any order
		if w.bare() {
			full++
		}
		scalable = scalable && w.object != nil && w.key.Kind != kube.DaemonSets.Kind
	}
	// Only a minAvailable that is a number works for pods that have no scale.
	loosened := patching(key, oneAtATime)
	if !scalable {
		loosened = patching(key, fmt.Sprintf(`{"spec":{"maxUnavailable":null,"minAvailable":%d}}`, max(full-1, 0)))
	}
	switch {
	case !kube.PodReady(pod):
		f.advice = "Repair the pod, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow."
		f.edits = patching(key, `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
		return fmt.Sprintf("the pod is not ready, and %s protects even such a pod while it is short of healthy ones", key), f
	case t.healthy > needs && !scalable || needs == 0 && !scalable:
		f.advice, f.edits = "Give the budget a minAvailable that is a number.", loosened
		return fmt.Sprintf("%s cannot work out how many pods to expect, since their owner has no scale", key), f
	case t.healthy > needs:
		f.advice = "Check that the disruption controller runs."
		return fmt.Sprintf("%s has %d healthy pods and needs %d, but its status allows no disruption", key, t.healthy, needs), f
	case needs >= full && t.healthy >= full:
		f.advice, f.edits = "Let the budget allow one disruption (maxUnavailable: 1), or run more replicas than it needs.", loosened
		if full == 1 {
			f.advice = "Run two replicas, or let the budget allow one disruption (maxUnavailable: 1) and accept a short outage."
		}
		return fmt.Sprintf("%s needs %d of %s, so it never allows an eviction", key, needs, counted(full, "pod")), f
	}
	a, losses := p.missingUnder(budget, pod)
	f.causes, f.advice = append(p.story(losses), a.causes...), a.advice()
	if a.pod != nil && a.pod.Labels["app"] == "guard" {
		f.advice = "A guard is ready only while what it guards is healthy: repair that on " + a.pod.Spec.NodeName + ". Forcing the drain would lose quorum."
	} else if f.advice == pinnedVolume && needs < full && slices.Contains(lostNodes(losses), pod.Spec.NodeName) {
		f.advice = "The evicted replica's volume lets it run only on " + pod.Spec.NodeName + ", which its sibling keeps cordoned. Before the update, " +
			"add a node in that zone. Or move one replica: give it a new volume elsewhere, and keep the two apart with required anti-affinity."
	} else if needs >= full {
		f.advice, f.edits = f.advice+" Even then the budget allows no eviction: set its maxUnavailable to 1.", loosened
	}
	return joined(", as ", fmt.Sprintf("%s needs %s and cannot get more than %d", key, counted(needs, "healthy pod"), t.healthy), a.words), f
}

// missingUnder explains a pod that a budget is waiting for.
func (p *Panel) missingUnder(budget *policyv1.PodDisruptionBudget, blocked *corev1.Pod) (ailment, []loss) {
	for _, pod := range kube.Pods.Select(p.in.View, budget.Namespace, budget.Spec.Selector) {
		if w := p.census.of(pod); w != nil && present(pod) && !serving(pod) {
			return p.census.podAilment(w, pod), w.losses
		}
	}
	if w := p.census.of(blocked); w != nil && !w.whole() {
		return p.census.ailmentOf(w), w.losses
	}
	return ailment{}, nil
}

// Blockers returns the pods that hold a drain up now, and reports those
// workloads and nodes that are not yet reported.
func (p *Panel) Blockers() []sim.Key {
	if p.outcome != invariant.Stuck {
		return nil
	}
	return p.reportBlockers()
}
