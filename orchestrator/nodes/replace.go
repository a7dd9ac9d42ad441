package nodes

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/sim"
)

// joinShows is how long a restarted process looks out for a machine that it may
// have ordered, before it orders another.
const joinShows = 15 * time.Minute

func (u *update) replaceStep() {
	named := u.m.node.Annotations[replacedBy]
	u.m.replacement = cmp.Or(u.m.replacement, named)
	spare := u.members[u.m.replacement]
	_, draining := u.m.node.Annotations[drainStarted]
	switch {
	case u.released:
		u.await(sim.Forever)
	case u.m.replacement == "":
		u.surge()
	case named == "":
		u.save(u.m, "to be replaced by "+u.m.replacement, func(node *corev1.Node) { node.Annotations[replacedBy] = u.m.replacement })
	case spare == nil && !draining:
		u.joined.Wait(u.kernel, sim.Forever)
	case !draining && !ready(spare.node):
		spare.changed.Wait(u.kernel, sim.Forever)
	case !draining && (spare.current != u.config || spare.tainted):
		u.save(spare, "replaces "+u.m.node.Name, func(node *corev1.Node) {
			u.markDone(node)
			untaint(node)
		})
	case u.vacate():
		u.release("drained: remove", u.Machines.Remove, func(*corev1.Node) {})
	}
}

// surge orders a machine. The order is noted first, so that a later life which
// finds it unanswered adopts the node that joins.
func (u *update) surge() {
	if askedAt, _ := annotatedTime(u.m.node, surgeAsked); u.inherited {
		left := askedAt.Add(joinShows).Sub(u.kernel.Now())
		if u.m.replacement = u.orphan(); u.m.replacement != "" {
			return
		}
		if left > 0 {
			u.joined.Wait(u.kernel, left)
			return
		}
		u.inherited = false
	}
	saved := u.save(u.m, "surge a replacement", func(node *corev1.Node) { node.Annotations[surgeAsked] = u.timestamp() })
	if saved && u.actor.Alive() {
		u.m.replacement = u.Machines.Surge(u.m.node.Name)
	}
}

// orphan names a node that could be the replacement and that no other has claimed.
func (u *update) orphan() string {
	u.assignPools()
	if u.m.pool == nil {
		return ""
	}
	claimed := replacementsIn(u.m.pool)
	for _, other := range u.m.pool.members {
		if !claimed[other.node.Name] && mayReplace(other, u.m) {
			return other.node.Name
		}
	}
	return ""
}

// mayReplace reports whether a node joined, in the same zone, after another's
// replacement was ordered.
func mayReplace(spare, old *member) bool {
	askedAt, asked := annotatedTime(old.node, surgeAsked)
	return asked && !spare.configured && spare.node.CreationTimestamp.After(askedAt) &&
		spare.node.Labels[corev1.LabelTopologyZone] == old.node.Labels[corev1.LabelTopologyZone]
}

func replacementOf(m *member) string { return cmp.Or(m.replacement, m.node.Annotations[replacedBy]) }

func replacementsIn(p *pool) map[string]bool {
	names := map[string]bool{}
	for _, m := range p.members {
		if m.updating() {
			names[replacementOf(m)] = true
		}
	}
	return names
}

// machinesOf returns a pool's members, without the replacements of nodes that
// are still there: the two are one machine as far as limits and counts go.
func (c *controller) machinesOf(p *pool) []*member {
	if !c.Replace {
		return p.members
	}
	claimed := replacementsIn(p)
	unanswered := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool {
		return !m.updating() || replacementOf(m) != "" || m.node.Annotations[surgeAsked] == ""
	})
	return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool {
		return claimed[m.node.Name] || slices.ContainsFunc(unanswered, func(old *member) bool { return mayReplace(m, old) })
	})
}
