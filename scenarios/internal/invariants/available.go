package invariants

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// shortfall is a spell in which a workload has too few serving pods.
type shortfall struct {
	since time.Duration
	// floor is how many it should have had. A shortfall with no floor to break is downtime.
	floor, replicas, fewest int
	losses                  []loss
}

// available holds when a workload with two or more replicas always has one
// serving, or as many as the input promised.
func available(j *judge) {
	for _, w := range j.census.all() {
		if w.replicas == 0 || w.retired {
			continue
		}
		j.Checked(w.subject)
		if floor, _ := j.floor(w); w.serving < min(max(floor, 1), w.replicas) {
			a := j.census.ailmentOf(w)
			j.report(finding{
				warning: true, subject: w.subject, topic: "before", advice: a.advice(), causes: a.causes,
				message: joined(": ", fmt.Sprintf("had %d of %d pods ready before the update", w.serving, w.replicas), a.words),
			})
		}
	}
	j.census.onCount = append(j.census.onCount, func(w *workload) {
		if w.proven > 0 && !w.old {
			j.Checked(w.subject)
		}
		floor := j.floorInForce(w)
		short := !w.retired && w.proven > 0 && w.serving < max(floor, 1)
		if w.shortfall != nil && (!short || floor != w.shortfall.floor) {
			reportShortfall(j, w, false)
		}
		if short && w.shortfall == nil {
			w.shortfall = &shortfall{since: j.now(), floor: floor, replicas: w.replicas, fewest: w.replicas}
		}
		if s := w.shortfall; s != nil && w.serving < s.fewest {
			s.fewest, s.losses = w.serving, slices.Clone(w.losses)
		}
	})
	j.AtEnd(func() {
		for _, w := range j.census.all() {
			if w.shortfall != nil {
				reportShortfall(j, w, true)
			}
		}
	})
}

// floorInForce is how many pods a workload must have serving. It cannot owe
// more than it has replicas, or than it has ever had up at once.
func (p *Panel) floorInForce(w *workload) int {
	floor, promised := p.floor(w)
	switch {
	case promised && min(floor, w.replicas) <= w.proven:
		return min(floor, w.replicas)
	case !promised && w.proven >= 2:
		return 1
	}
	return 0
}

func reportShortfall(j *judge, w *workload, toTheEnd bool) {
	s := w.shortfall
	w.shortfall = nil
	// Two writes of one instant have no order that a client could see. A guard
	// pod is there to be evicted, and recovers reports a bare pod that is lost.
	if s.since == j.now() && !toTheEnd || s.floor == 0 && w.bare() && (w.guard || toTheEnd) {
		return
	}
	length := "for " + lasting(j.now()-s.since)
	if toTheEnd {
		length += ", to the end of the run"
	}
	f := finding{warning: s.floor == 0, subject: w.subject, since: &s.since, weight: j.now() - s.since, causes: j.story(s.losses)}
	switch {
	case s.replicas == 1:
		f.message = "its only replica was down " + length
	case s.floor > 1:
		f.message = fmt.Sprintf("had fewer than the promised %d of %d pods ready %s, and as few as %d", s.floor, s.replicas, length, s.fewest)
	default:
		f.message = fmt.Sprintf("none of its %d replicas was ready %s", s.replicas, length)
	}
	f.message = joined(": ", f.message, tell(s.losses))
	if nodes := lostNodes(s.losses); len(nodes) > 0 {
		f.node = nodes[len(nodes)-1]
	}
	var said []string
	if len(s.losses) > 0 {
		for _, trouble := range j.census.troublesSince(w, s.losses[0].event) {
			f.causes, said = append(f.causes, trouble.ID), append(said, trouble.Note)
		}
	}
	f.advice, f.edits = j.outageAdvice(w, s, remedy(strings.Join(said, "\n")))
	j.report(f)
}

// outageAdvice says what would have kept a workload up. The replacements may have been slow for a reason of their own.
func (p *Panel) outageAdvice(w *workload, s *shortfall, slow string) (string, []invariant.Edit) {
	if s.replicas == 1 || len(s.losses) == 0 {
		return joined(" ", "If this downtime matters, run two replicas on different nodes, with a disruption budget.", slow), nil
	}
	last := s.losses[len(s.losses)-1]
	together := len(s.losses) > 1 && !slices.ContainsFunc(s.losses, func(l loss) bool { return l.pod.Spec.NodeName != last.pod.Spec.NodeName })
	const spread = "Keep the replicas on different nodes with required pod anti-affinity."
	switch last.how {
	case evicted:
		return p.evictionAdvice(w, s, together, slow)
	case drainDeleted:
		return "A drain must use the eviction API, which respects disruption budgets.", nil
	case preempted:
		return preemptionAdvice, nil
	case rebooted:
		if w.key.Kind == kube.DaemonSets.Kind {
			return "A drain leaves a DaemonSet's pods in place, so reboot fewer of its nodes at once.", nil
		}
		return p.rebootAdvice(w), nil
	case nodeLost:
		if together {
			return spread, nil
		}
		return joined(" ", "A node failed while other replicas were away: run one more replica.", slow), nil
	case rolled, deleted:
		return rolloutAdvice(w, slow)
	}
	return cmp.Or(slow, "Find out why the pods stopped being ready."), nil
}

const (
	preemptionAdvice = "Preemption only prefers to respect budgets: keep room for the drained pods, give this workload as high a priority, " +
		"or set preemptionPolicy to Never on the other's priority class."
)

func (p *Panel) rebootAdvice(w *workload) string {
	if len(p.in.View.List(kube.Nodes.GroupKind, "")) == 1 {
		return "A cluster's only node is rebooted without a drain, and all of its pods go down. Add a node, or plan for the outage."
	}
	if template := kube.TemplateOf(w.object); template != nil && template.Spec.NodeName != "" {
		return "The template sets nodeName, so each new pod goes to that node even while it is cordoned: use a node selector that several nodes match."
	}
	return "The pod was on the node when it went down. If it came back after the drain, have it tolerate only the taints " +
		"that it needs, and not node.kubernetes.io/unschedulable."
}

func (p *Panel) evictionAdvice(w *workload, s *shortfall, together bool, slow string) (string, []invariant.Edit) {
	pod := s.losses[len(s.losses)-1].pod
	budgets := kube.Budgets.Selecting(p.in.View, pod.Namespace, pod.Labels)
	switch {
	case len(budgets) > 0:
		key := kube.KeyOf(budgets[0])
		advice := fmt.Sprintf("%s allowed these evictions: set its maxUnavailable to 1.", key)
		if w.object == nil {
			return joined(" ", advice, slow), nil
		}
		return joined(" ", advice, slow), patching(key, oneAtATime)
	case together && slow == pinnedVolume:
		return "The replicas share a node, and their volumes tie them to it. Move one to another node with a new volume, then add " +
			"required pod anti-affinity and a disruption budget. A budget alone would hang the drain.", nil
	case together:
		return joined(" ", "The replicas share a node and have no disruption budget: add one with maxUnavailable 1, "+
			"and keep them apart with pod anti-affinity.", slow), p.missingBudget(w)
	}
	return joined(" ", "Nothing made the drain wait for the replicas already evicted: add a disruption budget with maxUnavailable 1.", slow), p.missingBudget(w)
}

func (p *Panel) missingBudget(w *workload) []invariant.Edit {
	if p.get(sim.Key{Group: kube.Budgets.Group, Kind: kube.Budgets.Kind, Namespace: w.key.Namespace, Name: w.key.Name}) != nil {
		return nil // the name is taken by a budget for other pods
	}
	return newBudget(w)
}

func rolloutAdvice(w *workload, slow string) (string, []invariant.Edit) {
	if deployment, ok := w.object.(*appsv1.Deployment); ok && deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return "The Recreate strategy stops every pod before it starts one: use RollingUpdate, unless two versions must never run together.",
			patching(w.key, `{"spec":{"strategy":{"type":"RollingUpdate"}}}`)
	}
	if set, ok := w.object.(*appsv1.StatefulSet); ok && set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return joined(" ", "Rollouts and plain deletes ignore disruption budgets, and a Parallel StatefulSet replaces its highest pod even while "+
			"a lower one is down: change its template only when all its replicas are ready.", slow), nil
	}
	return joined(" ", "Rollouts and plain deletes ignore disruption budgets: lower the rollout's maxUnavailable, "+
		"and do not roll out while other replicas are away.", slow), nil
}
