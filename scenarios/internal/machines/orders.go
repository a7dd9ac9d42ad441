package machines

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// order is a machine that has been asked for, and whose node has not yet joined.
type order struct {
	node *corev1.Node
	// held is set while a fault keeps it from booting.
	held bool
}

// hold is a fault that keeps the new machines of a zone, or of all, from joining.
type hold struct {
	zone string
	// refuses is set if the cloud says so at once.
	refuses bool
	cause   sim.EventID
}

// Order asks for a machine, and returns the name that its node will have.
func (m *Machines) Order(template *corev1.Node, nameLike string) string {
	for {
		m.made++
		name := fmt.Sprintf("%s-r%d", strings.TrimRight(fmt.Sprintf("%.50s", nameLike), ".-"), m.made)
		if kube.Nodes.Get(m.view, "", name) == nil {
			m.launch(named(template, name))
			return name
		}
	}
}

func (m *Machines) launch(node *corev1.Node) {
	m.fresh[node.Name] = true
	m.orders = append(m.orders, &order{node: node})
	m.boot(m.orders[len(m.orders)-1])
}

func (m *Machines) boot(o *order) {
	at := slices.IndexFunc(m.holds, func(h *hold) bool { return h.zone == "" || h.zone == Zone(o.node) })
	if at < 0 {
		o.held = false
		m.cluster.JoinNode(o.node)
		return
	}
	if h := m.holds[at]; !o.held {
		o.held = true
		note := "the machine does not register"
		if h.refuses {
			note = "the cloud has no capacity in its zone"
		}
		defer m.kernel.Because(m.kernel.Because(h.cause))
		m.kernel.Record(sim.Event{Actor: faults.Actor, Verb: "JoinFailed", Key: kube.KeyOf(o.node), Note: note})
	}
}

// Create orders a machine from the template of a node's pool. With no zone, it
// is that node's replacement, in the zone that the scenario gives those.
func (m *Machines) Create(like *corev1.Node, zone string) string {
	template := m.templateFor(like)
	if zone != "" {
		return m.Order(InZone(template, zone), like.Name)
	}
	for _, pool := range m.pools {
		if _, member := like.Labels[RolePrefix+pool.Name]; member && len(pool.ReplacementZones) > 0 {
			template = InZone(template, pool.ReplacementZones[m.replaced[pool.Name]%len(pool.ReplacementZones)])
			m.replaced[pool.Name]++
		}
	}
	m.successors[like.Name] = m.Order(template, like.Name)
	return m.successors[like.Name]
}

// Surge adds the node that will replace another, and returns its name.
// It gives the same answer when it is asked again after a restart.
func (m *Machines) Surge(name string) string {
	if old := kube.Nodes.Get(m.view, "", name); m.successors[name] == "" && old != nil {
		m.Create(old, "")
	}
	return m.successors[name]
}

// Reimage makes a machine afresh under its own name.
func (m *Machines) Reimage(old *corev1.Node) {
	node := named(m.templateFor(old), old.Name)
	for label := range old.Labels { // any order
		if holdsName(old, label) {
			node.Labels[label] = old.Labels[label]
		}
	}
	m.Remove(old.Name)
	delete(m.ByHand, old.Name)
	// It needs no new capacity, so no fault holds it.
	m.fresh[old.Name] = true
	m.cluster.JoinNode(node)
}

// templateFor also tells what the new node will lack.
func (m *Machines) templateFor(old *corev1.Node) *corev1.Node {
	if lost := slices.Concat(m.ByHand[old.Name].Labels, m.ByHand[old.Name].Taints); len(lost) > 0 && !m.toldOf[strings.Join(lost, " ")] {
		m.toldOf[strings.Join(lost, " ")] = true
		m.warn(invariants.Assumed, kube.KeyOf(old).String(), "its replacement lacks "+invariants.Listed(lost)+
			", which a person set by hand: put that in the pool's template, if it is not there")
	}
	return m.Template(old)
}

// Coming returns the nodes that have been ordered and have yet to join.
func (m *Machines) Coming() []*corev1.Node {
	m.orders = slices.DeleteFunc(m.orders, func(o *order) bool { return kube.Nodes.Get(m.view, "", o.node.Name) != nil })
	nodes := make([]*corev1.Node, len(m.orders))
	for i, o := range m.orders {
		nodes[i] = o.node
	}
	return nodes
}

// Hold keeps new machines from joining until it is healed. An empty zone means all.
func (m *Machines) Hold(zone string, refuses bool) (heal func(), err error) {
	if zone != "" && !slices.ContainsFunc(kube.Nodes.List(m.view, ""), func(node *corev1.Node) bool { return Zone(node) == zone }) {
		return nil, fmt.Errorf("the cluster has no node in the zone %s", zone)
	}
	h := &hold{zone: zone, refuses: refuses, cause: m.kernel.Cause()}
	m.holds = append(m.holds, h)
	return func() {
		m.holds = slices.DeleteFunc(m.holds, func(other *hold) bool { return other == h })
		for _, o := range m.orders {
			if o.held {
				m.boot(o)
			}
		}
	}, nil
}

// Refuses reports whether the cloud says that a zone has no capacity.
func (m *Machines) Refuses(zone string) bool {
	return slices.ContainsFunc(m.holds, func(h *hold) bool { return h.refuses && (h.zone == "" || h.zone == zone) })
}

// HeldBy returns the events with which the faults started that keep new machines from joining.
func (m *Machines) HeldBy() (causes []sim.EventID) {
	for _, h := range m.holds {
		causes = append(causes, h.cause)
	}
	return causes
}
