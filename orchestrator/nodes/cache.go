package nodes

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// cache has the nodes and pools. It takes the answers to the process's own
// writes as well as reads, and never goes back to an older version.
type cache struct {
	members map[string]*member
	pools   []*pool
	// unpooled has the members that no pool drives.
	unpooled []*member
	// arrived is notified of each node that turns ready.
	arrived sim.Signal

	listed     bool
	staleNodes []string
	stalePools bool
	// regroup is set when the pools' members must be worked out again.
	regroup bool
}

// refresh reads what the watches have reported.
func (c *controller) refresh() error {
	if c.stalePools {
		if err := c.readPools(); err != nil {
			return err
		}
	}
	if !c.listed {
		list, err := c.Kubernetes.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range list.Items {
			c.observe(&list.Items[i])
		}
		c.listed, c.staleNodes = true, nil
	}
	for ; len(c.staleNodes) > 0; c.staleNodes = c.staleNodes[1:] {
		node, err := c.Kubernetes.CoreV1().Nodes().Get(c.ctx, c.staleNodes[0], metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			c.forget(c.staleNodes[0])
		case err != nil:
			return err
		default:
			c.observe(node)
		}
	}
	return nil
}

func newer(version, known string) bool {
	order, err := resourceversion.CompareResourceVersion(version, known)
	return err != nil || order > 0
}

func (c *controller) observe(node *corev1.Node) {
	m := c.members[node.Name]
	switch {
	case m == nil:
		m = &member{}
		c.members[node.Name], c.regroup = m, true
	case !newer(node.ResourceVersion, m.node.ResourceVersion):
		return
	case m.node.UID != node.UID || !maps.Equal(m.node.Labels, node.Labels):
		c.regroup = true
	}
	if ready(node) && (m.node == nil || !ready(m.node)) {
		c.arrived.Notify()
	}
	facts := factsOf(node)
	if c.regroup || facts != m.facts || m.doubtUntil != 0 {
		c.syncAfter(batching)
	}
	m.node, m.facts, m.doubtUntil = node, facts, 0
	m.changed.Notify()
	if m.updating() && !m.running {
		c.startUpdate(m)
	}
}

func (c *controller) forget(name string) {
	if m := c.members[name]; m != nil {
		delete(c.members, name)
		m.gone, c.regroup = true, true
		m.changed.Notify()
		c.syncAfter(batching)
	}
}

// write changes a node, provided that it still is as the cache has it. The
// change may set annotations and fields of the spec, but not edit its lists.
func (c *controller) write(m *member, note string, change func(*corev1.Node)) error {
	next := *m.node
	next.Annotations = map[string]string{}
	maps.Copy(next.Annotations, m.node.Annotations)
	change(&next)
	c.kernel.Explain(note)
	written, err := c.Kubernetes.CoreV1().Nodes().Update(c.ctx, &next, metav1.UpdateOptions{})
	if err == nil {
		c.observe(written)
	}
	return err
}

func (c *controller) readPools() error {
	list, err := c.Dynamic.Resource(api.MachineConfigPools).List(c.ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var pools []*pool
	for i := range list.Items {
		p := c.poolNamed(list.Items[i].GetName())
		if p == nil {
			p = &pool{}
		}
		c.observePool(p, &list.Items[i])
		pools = append(pools, p)
	}
	slices.SortFunc(pools, func(a, b *pool) int { return strings.Compare(a.Name, b.Name) })
	if !slices.Equal(pools, c.pools) {
		c.regroup = true
		c.syncAfter(batching)
	}
	c.pools, c.stalePools = pools, false
	return nil
}

func (c *controller) poolNamed(name string) *pool {
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.Name == name }); i >= 0 {
		return c.pools[i]
	}
	return nil
}
