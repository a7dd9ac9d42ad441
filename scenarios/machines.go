package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/sim"
)

// machines is the infrastructure that the node pools ask to reboot and replace nodes.
type machines struct {
	run *run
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

func newMachines(r *run) *machines {
	return &machines{run: r, successors: map[string]string{}, replaced: map[string]int{}, drained: map[string]bool{}, rebooted: map[string]bool{}}
}

func (m *machines) Reboot(name string) {
	c := m.run.cluster
	c.Reboot(name)
	if !m.loneControlPlane(name) || m.outageNode != "" {
		return
	}
	m.outageNode = name
	// The node first reports that it is shutting down.
	m.run.kernel.NewActor("kubelet").After(time.Second, func() {
		if m.outageNode == "" {
			return
		}
		const why = "the API is down while the only control-plane node reboots"
		m.run.warn(apiOutageWarning, "Node/"+name, why)
		event := faultEvent(APIOutage, why)
		m.run.kernel.Record(event)
		heal := c.InjectAPIFault(cluster.APIFault{Effect: cluster.APIOutage})
		m.endOutage = func() {
			heal()
			event.Verb = faultHealed
			m.run.kernel.NewActor(event.Actor).After(0, func() { m.run.kernel.Record(event) })
		}
	})
}

func (m *machines) loneControlPlane(name string) bool {
	node := kube.Nodes.Get(m.run.view, "", name)
	return node != nil && openshift.ControlPlane(node) && !slices.ContainsFunc(kube.Nodes.List(m.run.view, ""), func(other *corev1.Node) bool {
		return other != node && openshift.ControlPlane(other)
	})
}

func (m *machines) onEvent(event sim.Event) {
	switch event.Verb {
	case "Drained":
		m.drained[event.Key.Name] = true
	case "Booted":
		m.rebooted[event.Key.Name] = true
		if event.Key.Name == m.outageNode {
			if m.endOutage != nil {
				m.endOutage()
			}
			m.outageNode, m.endOutage = "", nil
		}
	}
}

// Surge gives the same answer when it is asked again after a restart.
func (m *machines) Surge(name string) string {
	old := kube.Nodes.Get(m.run.view, "", name)
	if successor := m.successors[name]; successor != "" || old == nil {
		return successor
	}
	node := &corev1.Node{
		TypeMeta:   old.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%.50s-r%d", strings.TrimRight(name, ".-"), len(m.successors)+1), Labels: maps.Clone(old.Labels)},
		Status:     corev1.NodeStatus{Capacity: old.Status.Capacity, Allocatable: old.Status.Allocatable},
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	for _, taint := range old.Spec.Taints {
		if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && taint.Key != "UpdateInProgress" {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	for _, pool := range m.run.scenario.Cluster.Pools {
		if _, member := old.Labels[openshift.RolePrefix+pool.Name]; member && len(pool.ReplacementZones) > 0 {
			node.Labels[corev1.LabelTopologyZone] = pool.ReplacementZones[m.replaced[pool.Name]%len(pool.ReplacementZones)]
			m.replaced[pool.Name]++
		}
	}
	m.successors[name] = node.Name
	m.run.cluster.JoinNode(node)
	return node.Name
}

func (m *machines) Remove(name string) {
	if !slices.Contains(m.removed, name) {
		m.removed = append(m.removed, name)
	}
	m.run.cluster.RemoveNode(name)
}

func (m *machines) counts() NodeCounts {
	counts := NodeCounts{Total: len(m.run.view.List(kube.Nodes.GroupKind, "")), Drained: len(m.drained), Replaced: len(m.removed)}
	if m.run.scenario.Cluster.Nodes != ReplaceNodes || m.run.poolsReplaced() {
		counts.Rebooted = len(m.rebooted)
	}
	return counts
}
