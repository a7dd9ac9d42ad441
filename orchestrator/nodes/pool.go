package nodes

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// pool is the newest known state of a MachineConfigPool.
type pool struct {
	api.MachineConfigPool
	selector labels.Selector
	// members is in the order of an update.
	members []*member
	// cause is the write that gave the pool its target.
	cause sim.EventID
	// invalid says why the pool cannot be read, and overlap which node it shares
	// with another custom pool.
	invalid, overlap string
}

func (p *pool) target() string { return p.Spec.Configuration.Name }

// running is the configuration that a node of the pool has.
func (p *pool) running(m *member) string {
	if m.configured {
		return m.current
	}
	return p.Status.Configuration.Name
}

// pending reports whether a node is yet to be targeted.
func (p *pool) pending(m *member) bool {
	return p.target() != "" && m.desired != p.target() && (m.updating() || p.running(m) != p.target())
}

func (p *pool) maxUnavailable(machines int) (int, error) {
	limit, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(p.Spec.MaxUnavailable, intstr.FromInt32(1)), machines, false)
	return max(limit, 1), err
}

func (c *controller) observePool(p *pool, object *unstructured.Unstructured) {
	if p.selector != nil && !newer(object.GetResourceVersion(), p.ResourceVersion) {
		return
	}
	before, selector := p.MachineConfigPool, p.selector
	p.invalid = ""
	if err := p.read(object); err != nil {
		p.invalid = fmt.Sprintf("Pool %s is invalid: %v", p.Name, err)
	}
	if selector == nil || before.Spec.Configuration != p.Spec.Configuration {
		p.cause = lastSpecWrite(c.kernel.Trace(), p.Name)
	}
	if selector == nil || before.Spec.NodeSelector.String() != p.Spec.NodeSelector.String() {
		c.regroup = true
	}
	c.syncAfter(batching)
}

func (p *pool) read(object *unstructured.Unstructured) error {
	typed, unreadable := convert.From[api.MachineConfigPool](object)
	if unreadable != nil {
		typed = salvage(object)
	}
	p.MachineConfigPool, p.selector = *typed, labels.Nothing()
	selector, err := metav1.LabelSelectorAsSelector(p.Spec.NodeSelector)
	if err != nil {
		return fmt.Errorf("spec.nodeSelector: %w", err)
	}
	if !selector.Empty() {
		p.selector = selector
	}
	if _, err := p.maxUnavailable(0); err != nil {
		return fmt.Errorf("spec.maxUnavailable: %w", err)
	}
	return unreadable
}

// salvage reads a pool whose spec has a field of the wrong type. It keeps its
// selector if it can, or its nodes would fall to the workers' pool.
func salvage(object *unstructured.Unstructured) *api.MachineConfigPool {
	content := maps.Clone(object.Object)
	delete(content, "spec")
	typed, _ := convert.From[api.MachineConfigPool](&unstructured.Unstructured{Object: content}) // the pool is invalid either way
	var selector metav1.LabelSelector
	if fields, _, _ := unstructured.NestedMap(object.Object, "spec", "nodeSelector"); convert.Into(fields, &selector) == nil {
		typed.Spec.NodeSelector = &selector
	}
	return typed
}

// lastSpecWrite serves explanations only. It looks in the trace because the
// write may be older than the process.
func lastSpecWrite(trace *sim.Trace, pool string) sim.EventID {
	key := sim.Key{Group: api.MachineConfigPoolKind.Group, Kind: api.MachineConfigPoolKind.Kind, Name: pool}
	for id := sim.EventID(trace.Len()); id > 0; id-- {
		event := trace.Event(id)
		if event.Key == key && event.Code < http.StatusMultipleChoices && slices.Contains([]string{"create", "restore", "update", "patch"}, event.Verb) {
			return id
		}
	}
	return 0
}

// assignPools gives each node to the pool that drives it.
func (c *controller) assignPools() {
	if !c.regroup {
		return
	}
	c.regroup, c.unpooled = false, nil
	for _, p := range c.pools {
		p.members, p.overlap = nil, ""
	}
	for _, m := range slices.SortedFunc(maps.Values(c.members), compareMembers) {
		if m.pool = c.poolOf(m); m.pool != nil {
			m.pool.members = append(m.pool.members, m)
		} else {
			c.unpooled = append(c.unpooled, m)
		}
	}
}

func (c *controller) poolOf(m *member) *pool {
	if m.node.Labels[corev1.LabelOSStable] == string(corev1.Windows) && !c.UpdatesWindows {
		return nil
	}
	var master, worker *pool
	var custom []*pool
	for _, p := range c.pools {
		switch {
		case !p.selector.Matches(labels.Set(m.node.Labels)):
		case p.Name == api.MasterPool:
			master = p
		case p.Name == api.WorkerPool:
			worker = p
		default:
			custom = append(custom, p)
		}
	}
	switch {
	case len(custom) > 1:
		for _, p := range custom {
			p.overlap = fmt.Sprintf("Node %s belongs to the custom pools %s and %s, and may belong to only one", m.node.Name, custom[0].Name, custom[1].Name)
		}
		return nil
	case master != nil:
		return master
	case len(custom) == 1:
		return custom[0]
	}
	return worker
}
