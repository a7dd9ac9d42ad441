package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

var (
	ready = corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
	}
	shuttingDown = corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "node is shutting down",
	}
	defaultCapacity = corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
)

// Registration returns a copy of a node as its kubelet would create it.
func Registration(kernel *sim.Kernel, node *corev1.Node) *corev1.Node {
	node = nodekit.WithNodeCondition(node.DeepCopy(), metav1.NewTime(kernel.Now().Truncate(time.Second)), ready)
	node.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: kube.Nodes.Kind}
	node.UID, node.ResourceVersion = "", ""
	if _, labelled := node.Labels[corev1.LabelHostname]; !labelled {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	}
	// Every kubelet sets this, so node agents write to the annotations without making the map.
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "volumes.kubernetes.io/controller-managed-attach-detach", "true")
	status := &node.Status
	status.Conditions = slices.DeleteFunc(status.Conditions, isSilent)
	status.Capacity = filled(filled(status.Capacity, status.Allocatable), defaultCapacity)
	status.Allocatable = filled(status.Allocatable, status.Capacity)
	status.VolumesAttached, status.VolumesInUse = nil, nil
	status.NodeInfo.BootID = newBootID(kernel)
	return node
}

func filled(resources, defaults corev1.ResourceList) corev1.ResourceList {
	if resources == nil {
		resources = corev1.ResourceList{}
	}
	for name, quantity := range defaults { // any order
		if _, set := resources[name]; !set {
			resources[name] = quantity
		}
	}
	return resources
}

func isSilent(condition corev1.NodeCondition) bool { return condition.Type == nodekit.Silent }

func newBootID(kernel *sim.Kernel) string {
	stream := kernel.Rand("boot-ids")
	high, low := stream.Uint64(), stream.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), low>>48, low<<16>>16)
}

// sendNode makes the Node say what its machine is doing.
func (k *Kubelet) sendNode(m *machine) error {
	if m.leaving {
		_, err := k.env.API.Write(kube.Request{Verb: kube.Delete, Kind: kube.Nodes.GroupKind, Name: m.name, Note: "its machine is gone"})
		if control.IgnoreNotFound(err) != nil {
			return err
		}
		m.leaving = false
	}
	if m.joining != nil && m.power == up {
		node := Registration(k.env.Kernel(), m.joining)
		node.Status.NodeInfo.BootID = m.bootID
		_, err := control.Send(k.env, kube.Create, node, "a machine registers")
		if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsInvalid(err) {
			return err
		}
		if stored := kube.Nodes.Get(k.env.View, "", m.name); stored != nil {
			if err := k.registerDrivers(stored); err != nil {
				return err
			}
		}
		m.joining = nil
	}
	node, err := nodekit.Read(k.env, kube.Nodes, "", m.name)
	if err != nil {
		return control.IgnoreNotFound(err)
	}
	if next, note := k.nodeStatus(m, node); next != nil {
		_, err = control.Send(k.env, kube.UpdateStatus, next, note)
	}
	return err
}

// nodeStatus returns the node as it should be, or nil if it is so.
func (k *Kubelet) nodeStatus(m *machine, node *corev1.Node) (next *corev1.Node, note string) {
	silent := nodekit.NodeCondition(node, nodekit.Silent) != nil
	if m.power == up {
		if kube.NodeReady(node) && !silent && node.Status.NodeInfo.BootID == m.bootID {
			return nil, ""
		}
		next = nodekit.WithNodeCondition(node, k.env.Now(), ready)
		next.Status.Conditions = slices.DeleteFunc(next.Status.Conditions, isSilent)
		next.Status.NodeInfo.BootID, next.Status.VolumesInUse = m.bootID, nil
		return next, "Ready"
	}
	if silent || m.power == unheard || m.stoppedAt.IsZero() {
		return nil, ""
	}
	next = nodekit.WithNodeCondition(node, m.stoppedAt, corev1.NodeCondition{Type: nodekit.Silent, Status: corev1.ConditionTrue})
	// Only what is still mounted when a machine stops can hold up a detach, so
	// the list is not kept up while it runs.
	next.Status.VolumesInUse = m.mounted
	if !m.announced {
		return next, "its lease is no longer renewed"
	}
	return nodekit.WithNodeCondition(next, k.env.Now(), shuttingDown), "not Ready: " + shuttingDown.Message
}

func (k *Kubelet) mountedOn(m *machine) []corev1.UniqueVolumeName {
	var mounted []corev1.UniqueVolumeName
	for _, p := range m.pods {
		if p.state.phase != corev1.PodRunning {
			continue
		}
		for _, claim := range nodekit.ClaimNames(p.object) {
			if volume := nodekit.VolumeOf(k.env.View, p.object.Namespace, claim); volume != nil && nodekit.Attachable(k.env.View, volume) {
				mounted = append(mounted, nodekit.Attachment(volume.Name))
			}
		}
	}
	slices.Sort(mounted)
	return slices.Compact(mounted)
}
