package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// Planner tries pods on nodes that do not exist yet, with the scheduler's
// filters. It keeps a cache of its own, and writes nothing.
type Planner struct {
	s *scheduler
	// trials are the nodes of the plan that is being made.
	trials []*node
}

// Question is what to plan.
type Question struct {
	// Pods are placed in order. Those that are bound must be on Leaving nodes.
	Pods    []*corev1.Pod
	Leaving []string
	// Coming are the nodes that have been ordered.
	Coming []*corev1.Node
	// Offers returns the new nodes that could be had for a pod, best first, given those already added.
	Offers func(pod *corev1.Pod, added []*corev1.Node) []*corev1.Node
}

// Placement is where one pod would go.
type Placement struct {
	// Node is one that is coming or was offered, or nil.
	Node *corev1.Node
	// Why is set if the pod fits nowhere.
	Why string
}

// NewPlanner follows a view.
func NewPlanner(view kube.View) *Planner {
	s := &scheduler{cache: newCache(view), volumes: nodekit.VolumeIndex{}}
	nodekit.Follow(view, kube.Nodes, func(old, object *corev1.Node) {
		s.setNode(s.node(cmp.Or(object, old).Name), object, old == nil || object == nil || !maps.Equal(old.Labels, object.Labels))
	})
	nodekit.Follow(view, kube.Volumes, s.volumes.Update)
	nodekit.Follow(view, kube.Pods, func(old, object *corev1.Pod) {
		if p := s.pods[cmp.Or(object, old).UID]; p != nil {
			s.unplace(p)
			delete(s.pods, p.object.UID)
		}
		if object != nil && !kube.PodFinished(object) {
			p := newPod(object, 0)
			if s.pods[object.UID] = p; object.Spec.NodeName != "" {
				s.place(p, s.node(object.Spec.NodeName))
			}
		}
	})
	return &Planner{s: s}
}

// Plan returns a placement for each pod.
func (pl *Planner) Plan(q Question) []Placement {
	s := pl.s
	for _, name := range q.Leaving {
		defer pl.takeAway(s.node(name))()
	}
	defer func() {
		for len(pl.trials) > 0 {
			pl.dropTrial()
		}
	}()
	stands := map[*node]*corev1.Node{}
	for _, object := range q.Coming {
		stands[pl.addTrial(object)] = object
	}
	var added []*corev1.Node
	placements := make([]Placement, len(q.Pods))
	for i, object := range q.Pods {
		p := s.pods[object.UID]
		if p == nil || p.node != nil {
			continue
		}
		a := s.newAttempt(p)
		if placements[i].Why = a.obstacle; a.obstacle != "" {
			continue
		}
		var chosen *node
		if at := slices.IndexFunc(a.candidates, func(n *node) bool { return a.filter(n) == 0 }); at >= 0 {
			chosen = a.candidates[at]
		} else if offer, n, why := pl.tryOffers(p, q.Offers(object, added)); n != nil {
			chosen, stands[n], added = n, offer, append(added, offer)
		} else {
			placements[i].Why = why
			continue
		}
		s.place(p, chosen)
		defer s.unplace(p)
		placements[i].Node = stands[chosen]
	}
	return placements
}

// takeAway removes a node and its pods, until the result is called.
func (pl *Planner) takeAway(n *node) (putBack func()) {
	object, pods := n.object, slices.Clone(n.pods)
	for _, p := range pods {
		pl.s.unplace(p)
	}
	pl.s.setNode(n, nil, true)
	return func() {
		pl.s.setNode(n, object, true)
		for _, p := range pods {
			pl.s.place(p, n)
		}
	}
}

func (pl *Planner) tryOffers(p *pod, offers []*corev1.Node) (*corev1.Node, *node, string) {
	reasons := histogram{}
	for _, offer := range offers {
		n := pl.addTrial(offer)
		a := pl.s.newAttempt(p)
		verdict := a.filter(n)
		if verdict == 0 {
			return offer, n, ""
		}
		a.addReasons(reasons, []*node{n}, []reason{verdict})
		pl.dropTrial()
	}
	maps.DeleteFunc(reasons, func(_ string, count int) bool { return count == 0 })
	return nil, nil, cmp.Or(strings.Join(slices.Sorted(maps.Keys(reasons)), ", "), "no new node can be had")
}

// addTrial adds a node, with the pods that DaemonSets would put on it.
func (pl *Planner) addTrial(object *corev1.Node) *node {
	// No real node has such a name. The same few serve every plan.
	n, trial := pl.s.node(fmt.Sprint("trial ", len(pl.trials))), *object
	trial.Name, trial.Labels = n.name, maps.Clone(object.Labels)
	metav1.SetMetaDataLabel(&trial.ObjectMeta, corev1.LabelHostname, n.name)
	pl.s.setNode(n, &trial, true)
	pl.trials = append(pl.trials, n)
	for _, set := range kube.DaemonSets.List(pl.s.view, "") {
		daemon := newPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels}, Spec: set.Spec.Template.Spec}, 0)
		if a := pl.s.newAttempt(daemon); a.tolerates(n) && a.selects(n) {
			pl.s.place(daemon, n)
		}
	}
	return n
}

func (pl *Planner) dropTrial() {
	last := len(pl.trials) - 1
	pl.takeAway(pl.trials[last])
	pl.trials = pl.trials[:last]
}
