package daemonset

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/sim"
)

// fleet is the pods of one generation of a set, by node.
type fleet struct {
	*controller
	set *appsv1.DaemonSet
	// hashes are those of the revisions that hold the template. New pods get the first.
	hashes   []string
	template corev1.PodTemplateSpec
	affinity nodeaffinity.RequiredNodeAffinity
	limits   appsv1.RollingUpdateDaemonSet
	// rolls is false under OnDelete. A set that surges starts the new pod before it stops the old.
	rolls, surges bool

	slots map[string]*slot
	// dirty are the slots to look at in the next sync.
	dirty []*slot
	// outdated are the slots, by node name, whose old pod serves and awaits its turn.
	outdated []*slot
	totals   tally
	podsAt   map[string]int
}

// slot is a set's place on one node.
type slot struct {
	node  string
	pods  []*corev1.Pod // oldest first
	dirty bool
	tally tally
	// timer brings the slot back when only time is lacking.
	timer *sim.Timer
	// backoff and notBefore slow down the replacement of pods that keep failing.
	backoff, notBefore time.Duration
}

// tally counts nodes.
type tally struct {
	desired, scheduled, misscheduled, ready, available, updated int32
	// busy nodes use up maxUnavailable, or maxSurge if the set surges.
	busy int32
}

func (t *tally) add(other tally, sign int32) {
	t.desired += sign * other.desired
	t.scheduled += sign * other.scheduled
	t.misscheduled += sign * other.misscheduled
	t.ready += sign * other.ready
	t.available += sign * other.available
	t.updated += sign * other.updated
	t.busy += sign * other.busy
}

func newFleet(c *controller, set *appsv1.DaemonSet, hashes []string) *fleet {
	f := &fleet{
		controller: c, set: set, hashes: hashes, template: podTemplate(set, hashes[0]),
		affinity: nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: set.Spec.Template.Spec}),
		rolls:    set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType,
		slots:    map[string]*slot{}, podsAt: map[string]int{},
	}
	if limits := set.Spec.UpdateStrategy.RollingUpdate; f.rolls && limits != nil {
		f.limits, f.surges = *limits, control.Scaled(limits.MaxSurge, 1, true) > 0
	}
	return f
}

func hashOf(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }

// touch returns a node's slot, and has the next sync look at it.
func (f *fleet) touch(node string) *slot {
	s := f.slots[node]
	if s == nil {
		s = &slot{node: node}
		f.slots[node] = s
	}
	if !s.dirty {
		s.dirty, f.dirty = true, append(f.dirty, s)
	}
	return s
}

func (f *fleet) add(pod *corev1.Pod) {
	s := f.touch(nodeOf(pod))
	s.pods = append(s.pods, pod)
	slices.SortFunc(s.pods, control.OldestFirst)
	f.podsAt[hashOf(pod)]++
}

func (f *fleet) drop(pod *corev1.Pod) {
	s := f.touch(nodeOf(pod))
	if at := slices.IndexFunc(s.pods, func(other *corev1.Pod) bool { return other.UID == pod.UID }); at >= 0 {
		f.podsAt[hashOf(s.pods[at])]--
		s.pods = slices.Delete(s.pods, at, at+1)
	}
}

func byNode(a, b *slot) int { return strings.Compare(a.node, b.node) }

// step sees to the nodes that changed. If none needs anything, the update goes on.
func (f *fleet) step() error {
	dirty := f.dirty
	f.dirty = nil
	slices.SortFunc(dirty, byNode)
	var actions []action
	for _, s := range dirty {
		s.dirty = false
		plan := f.plan(s)
		f.record(s, plan)
		actions = append(actions, plan.actions...)
	}
	if len(actions) == 0 {
		actions = f.nextInTurn()
	}
	// Until they are seen to be done, also if one fails, the slots need looking at.
	for _, a := range actions {
		f.touch(a.slot.node)
	}
	for _, a := range actions {
		if err := f.perform(a); err != nil {
			return err
		}
	}
	return nil
}

// record brings the running totals up to date with a slot.
func (f *fleet) record(s *slot, p plan) {
	f.totals.add(s.tally, -1)
	f.totals.add(p.tally, 1)
	s.tally = p.tally
	switch at, listed := slices.BinarySearchFunc(f.outdated, s, byNode); {
	case p.outdated && !listed:
		f.outdated = slices.Insert(f.outdated, at, s)
	case !p.outdated && listed:
		f.outdated = slices.Delete(f.outdated, at, at+1)
	}
	s.timer.Stop()
	if p.wait > 0 {
		s.timer = f.env.After(p.wait, func() {
			f.touch(s.node)
			f.loop.Add(control.NameOf(f.set))
		})
	}
}

// nextInTurn starts the update on as many nodes as the limit leaves room for.
func (f *fleet) nextInTurn() (actions []action) {
	if len(f.outdated) == 0 {
		return nil
	}
	limit := f.limits.MaxUnavailable
	if f.surges {
		limit = f.limits.MaxSurge
	}
	room := int(max(1, control.Scaled(limit, f.totals.desired, true)) - f.totals.busy)
	for _, s := range f.outdated[:max(0, min(room, len(f.outdated)))] {
		if f.surges {
			actions = append(actions, action{slot: s, note: "is to replace the outdated pod on " + s.node})
		} else {
			actions = append(actions, action{slot: s, remove: s.pods[slices.IndexFunc(s.pods, control.PodActive)], note: "is outdated"})
		}
	}
	return actions
}

func (f *fleet) perform(a action) error {
	if a.remove == nil {
		return f.env.CreatePod(f.set, f.newPod(a.slot.node), a.note)
	}
	err := f.env.Remove(a.remove, a.note)
	if err == nil && a.remove.Status.Phase == corev1.PodFailed {
		a.slot.backoff = min(max(2*a.slot.backoff, time.Second), 15*time.Minute)
		a.slot.notBefore = f.env.Kernel().Elapsed() + a.slot.backoff
	}
	return err
}
