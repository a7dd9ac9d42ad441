package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/openshift"
)

var (
	defaultPools  = []Pool{{Name: api.MasterPool, Nodes: 3}, {Name: api.WorkerPool, Nodes: 3}}
	defaultZones  = []string{"a", "b", "c"}
	defaultCPU    = resource.MustParse("4")
	defaultMemory = resource.MustParse("16Gi")
)

const defaultPodsPerNode = 110

// setUpPools makes the scenario's nodes, and puts them and a snapshot's into pools.
func (r *run) setUpPools() error {
	pools := r.scenario.Cluster.Pools
	imported := len(r.view.List(kube.Nodes.GroupKind, "")) > 0
	if !imported {
		if len(pools) == 0 {
			pools = defaultPools
		}
		if err := r.addDefaultClass(); err != nil {
			return err
		}
	}
	var wanted []api.MachineConfigPool
	for _, pool := range pools {
		for index := range pool.Nodes {
			if err := r.cluster.AddNode(pool.node(index)); err != nil {
				return err
			}
		}
		wanted = append(wanted, api.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: pool.Name}, Spec: api.MachineConfigPoolSpec{
			NodeSelector:   &metav1.LabelSelector{MatchLabels: map[string]string{openshift.RolePrefix + pool.Name: ""}},
			MaxUnavailable: pool.MaxUnavailable, Paused: pool.Paused,
		}})
	}
	return openshift.FormPools(r.cluster, wanted, openshift.PoolOptions{
		MaxUnavailable:    r.scenario.Cluster.MaxUnavailable,
		ControlPlaneFirst: r.input.snapshot != nil && r.clusterVersion().Name == "",
	})
}

func (p Pool) node(index int) *corev1.Node {
	name := fmt.Sprintf("%s-%d", p.Name, index)
	zones := p.Zones
	if len(zones) == 0 {
		zones = defaultZones
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:              *cmp.Or(p.CPU, &defaultCPU),
		corev1.ResourceMemory:           *cmp.Or(p.Memory, &defaultMemory),
		corev1.ResourcePods:             *resource.NewQuantity(int64(cmp.Or(p.Pods, defaultPodsPerNode)), resource.DecimalSI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(120<<30, resource.BinarySI),
	}
	node := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Nodes.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelTopologyZone: zones[index%len(zones)],
			corev1.LabelOSStable: "linux", "beta.kubernetes.io/os": "linux", openshift.RolePrefix + p.Name: "",
		}},
		Spec:   corev1.NodeSpec{Taints: slices.Clone(p.Taints)},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	maps.Copy(node.Labels, p.Labels)
	if p.Name == api.MasterPool {
		node.Labels[openshift.RolePrefix+"control-plane"] = ""
		if !p.Schedulable {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: openshift.RolePrefix + api.MasterPool, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return node
}
