// Package machines makes, reboots and removes the machines behind nodes.
package machines

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/verbs"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// The annotations through which a node's agent and an outside updater talk.
const (
	UpdateAnnotation = "upsim/update"
	RebootAnnotation = "upsim/reboot"
)

// Machines is the infrastructure that a node strategy asks to reboot and replace nodes.
type Machines struct {
	kernel  *sim.Kernel
	cluster *cluster.Cluster
	view    kube.View
	pools   []format.Pool
	warn    invariants.Warn
	// OnBoot, if set, is called when a machine has come up.
	OnBoot func(node string)
	// ByHand has what a person set on each node of a dump.
	ByHand map[string]HandSet

	orders []*order
	holds  []*hold
	// made counts the machines that were ordered, and fresh names those that have yet to boot once.
	made  int
	fresh map[string]bool
	// toldOf has the hand-set labels and taints that were warned of.
	toldOf map[string]bool

	// successors has the replacement of each node that was given one.
	successors map[string]string
	replaced   map[string]int
	removed    []string
	drained    map[string]bool
	rebooted   map[string]bool
	// endOutage is set while the only control-plane node is rebooting.
	endOutage  func()
	outageNode string
}

// New returns the machines of a cluster whose scenario has these pools.
func New(kernel *sim.Kernel, c *cluster.Cluster, pools []format.Pool, warn invariants.Warn) *Machines {
	return &Machines{
		ByHand: map[string]HandSet{}, fresh: map[string]bool{}, toldOf: map[string]bool{},
		kernel: kernel, cluster: c, view: c.View(), pools: pools, warn: warn,
		successors: map[string]string{}, replaced: map[string]int{}, drained: map[string]bool{}, rebooted: map[string]bool{},
	}
}

// Reboot restarts a node. The API is down meanwhile if that is the only one of the control plane.
func (m *Machines) Reboot(name string) {
	c := m.cluster
	c.Reboot(name)
	if !m.loneControlPlane(name) || m.outageNode != "" {
		return
	}
	m.outageNode = name
	// The node first reports that it is shutting down.
	m.kernel.NewActor("kubelet").After(time.Second, func() {
		if m.outageNode == "" {
			return
		}
		const why = "the API is down while the only control-plane node reboots"
		m.warn(invariants.APIOutage, "Node/"+name, why)
		event := faults.Event(faults.APIOutage, why)
		m.kernel.Record(event)
		heal := c.InjectAPIFault(cluster.APIFault{Effect: cluster.APIOutage})
		m.endOutage = func() {
			heal()
			event.Verb = faults.Healed
			m.kernel.NewActor(event.Actor).After(0, func() { m.kernel.Record(event) })
		}
	})
}

func (m *Machines) loneControlPlane(name string) bool {
	node := kube.Nodes.Get(m.view, "", name)
	return node != nil && ControlPlane(node) && !slices.ContainsFunc(kube.Nodes.List(m.view, ""), func(other *corev1.Node) bool {
		return other != node && ControlPlane(other)
	})
}

// OnEvent must be called with each event of the trace.
func (m *Machines) OnEvent(event sim.Event) {
	switch event.Verb {
	case verbs.Drained:
		m.drained[event.Key.Name] = true
	case verbs.Booted:
		if !m.fresh[event.Key.Name] {
			m.rebooted[event.Key.Name] = true
		}
		delete(m.fresh, event.Key.Name)
		if event.Key.Name == m.outageNode {
			if m.endOutage != nil {
				m.endOutage()
			}
			m.outageNode, m.endOutage = "", nil
		}
		if m.OnBoot != nil {
			m.OnBoot(event.Key.Name)
		}
	}
}

// Remove shuts a node down for good.
func (m *Machines) Remove(name string) {
	if slices.ContainsFunc(m.Coming(), func(node *corev1.Node) bool { return node.Name == name }) {
		m.orders = slices.DeleteFunc(m.orders, func(o *order) bool { return o.node.Name == name })
	} else if !slices.Contains(m.removed, name) {
		m.removed = append(m.removed, name)
	}
	m.cluster.RemoveNode(name)
}

// Removed reports whether a node was taken out of the cluster.
func (m *Machines) Removed(name string) bool { return slices.Contains(m.removed, name) }

// Successor names the node that replaced another, if one did.
func (m *Machines) Successor(name string) string { return m.successors[name] }

// Counts says how far the update of nodes has got.
func (m *Machines) Counts() format.NodeCounts {
	return format.NodeCounts{
		Total: len(m.view.List(kube.Nodes.GroupKind, "")), Drained: len(m.drained), Rebooted: len(m.rebooted), Replaced: len(m.removed),
	}
}

// InferDrains counts the drains of code that does not say when one is over, by looking when it moves on.
func (m *Machines) InferDrains() {
	kube.Nodes.Watch(m.view, func(old, node *corev1.Node) {
		movedOn := node == nil || !node.Spec.Unschedulable || metav1.HasAnnotation(node.ObjectMeta, RebootAnnotation)
		if old != nil && old.Spec.Unschedulable && movedOn && !slices.ContainsFunc(kube.PodsOn(m.view, old.Name), drainable) {
			m.drained[old.Name] = true
		}
	})
}

func drainable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return !kube.MirrorPod(pod) && !kube.PodFinished(pod) && (owner == nil || owner.Kind != kube.DaemonSets.Kind)
}
