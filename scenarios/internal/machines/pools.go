package machines

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/format"
)

// controlPlanePool is the name of the pool whose nodes run the control plane.
const controlPlanePool = "master"

// AddNodes makes the nodes of the scenario's pools, or the default ones if the
// cluster would have none, and returns those pools. Objects are the scenario's own.
func (m *Machines) AddNodes(objects []*unstructured.Unstructured) ([]format.Pool, error) {
	pools := m.pools
	if imported := len(m.view.List(kube.Nodes.GroupKind, "")) > 0; !imported {
		if len(pools) == 0 {
			pools = defaultPools
		}
		if err := m.addDefaultClass(objects); err != nil {
			return nil, err
		}
	}
	for _, pool := range pools {
		for index := range pool.Nodes {
			if err := m.cluster.AddNode(newNode(pool, index)); err != nil {
				return nil, err
			}
		}
	}
	return pools, nil
}

var (
	defaultPools  = []format.Pool{{Name: controlPlanePool, Nodes: 3}, {Name: "worker", Nodes: 3}}
	defaultZones  = []string{"a", "b", "c"}
	defaultCPU    = resource.MustParse("4")
	defaultMemory = resource.MustParse("16Gi")
)

const defaultPodsPerNode = 110

func newNode(p format.Pool, index int) *corev1.Node {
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
			corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", "beta.kubernetes.io/os": "linux", RolePrefix + p.Name: "",
		}},
		Spec:   corev1.NodeSpec{Taints: slices.Clone(p.Taints)},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	maps.Copy(node.Labels, p.Labels)
	if p.Name == controlPlanePool {
		node.Labels[RolePrefix+"control-plane"] = ""
		if !p.Schedulable {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: RolePrefix + controlPlanePool, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return node
}

const (
	defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
	defaultClassName       = "standard"
)

// addDefaultClass gives claims zonal volumes, unless the scenario brings its own default.
func (m *Machines) addDefaultClass(objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if object.GetKind() == kube.StorageClasses.Kind && (object.GetName() == defaultClassName || object.GetAnnotations()[defaultClassAnnotation] == "true") {
			return nil
		}
	}
	for _, class := range kube.StorageClasses.List(m.view, "") {
		if class.Name == defaultClassName || class.Annotations[defaultClassAnnotation] == "true" {
			return nil
		}
	}
	_, err := admin.Send(m.cluster, kube.Create, &storagev1.StorageClass{
		TypeMeta:          metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: kube.StorageClasses.Kind},
		ObjectMeta:        metav1.ObjectMeta{Name: defaultClassName, Annotations: map[string]string{defaultClassAnnotation: "true"}},
		Provisioner:       "disk.upsim.example",
		VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	}, "")
	return err
}
