package kubelet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// model is what machines with the same storage drivers and limits have in common.
type model struct{ system, instanceType string }

func modelOf(node *corev1.Node) model {
	return model{node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelInstanceTypeStable]}
}

// driversChanged keeps the longest list of drivers that each model has had.
func (k *Kubelet) driversChanged(name string) {
	k.unblock(nodeKey(name))
	node := kube.Nodes.Get(k.env.View, "", name)
	if node == nil {
		return
	}
	exact := modelOf(node)
	for _, key := range []model{exact, {system: exact.system}} {
		if drivers := k.drivers.On(name); len(drivers) > len(k.usualDrivers[key]) {
			k.usualDrivers[key] = drivers
		}
	}
}

// registerDrivers gives a new node the CSINode that others of its model have.
func (k *Kubelet) registerDrivers(node *corev1.Node) error {
	key := modelOf(node)
	drivers := k.usualDrivers[key]
	if drivers == nil {
		drivers = k.usualDrivers[model{system: key.system}]
	}
	if drivers == nil || k.drivers.On(node.Name) != nil {
		return nil
	}
	registration := &storagev1.CSINode{
		TypeMeta:   metav1.TypeMeta{APIVersion: storagev1.SchemeGroupVersion.String(), Kind: nodekit.CSINodes.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: kube.Nodes.Kind, Name: node.Name, UID: node.UID}}},
		Spec:       storagev1.CSINodeSpec{Drivers: slices.Clone(drivers)},
	}
	for i := range drivers {
		registration.Spec.Drivers[i].NodeID = cmp.Or(node.Spec.ProviderID, node.Name)
	}
	object, err := convert.To(registration)
	if err == nil {
		_, err = control.Send(k.env, kube.Create, object, "its storage drivers register")
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
