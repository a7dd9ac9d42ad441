package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/sim"
)

func (u *update) replaceStep() {
	if u.m.replacement == "" {
		u.kernel.Because(u.targeted)
		u.m.replacement = u.Machines.Surge(u.m.node.Name)
		u.syncAfter(batching)
	}
	spare := u.members[u.m.replacement]
	_, draining := u.m.node.Annotations[drainStarted]
	switch {
	case u.released:
		u.await(sim.Forever)
	case !draining && (spare == nil || !ready(spare.node)):
		u.arrived.Wait(u.kernel, sim.Forever)
	case !draining && (spare.current != u.config || spare.tainted):
		u.save(spare, "replaces "+u.m.node.Name, func(node *corev1.Node) {
			u.markDone(node)
			untaint(node)
		})
	case u.vacate():
		u.release("drained: remove", u.Machines.Remove, func(*corev1.Node) {})
	}
}

// machinesOf returns a pool's members, without the replacements of nodes that
// are still there: the two are one machine as far as limits and counts go.
func (c *controller) machinesOf(p *pool) []*member {
	if !c.Replace {
		return p.members
	}
	spares := map[string]bool{}
	for _, m := range p.members {
		spares[m.replacement] = true
	}
	return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return spares[m.node.Name] })
}

// sparesUnknown reports whether a node of the pool could be a replacement that
// an earlier life ordered, and that this one has yet to ask about.
func (c *controller) sparesUnknown(p *pool) bool {
	return c.Replace && slices.ContainsFunc(p.members, func(m *member) bool { return m.updating() && m.replacement == "" })
}
