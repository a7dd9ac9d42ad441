package volumes

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// provision stands in for every storage driver. It makes a volume for the node
// that the scheduler chose, or else for any node that the class allows.
func (c *controller) provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	var node *corev1.Node
	if selected, chosen := claim.Annotations[volumehelpers.AnnSelectedNode]; chosen {
		var err error
		if node, err = nodekit.Read(c.env, kube.Nodes, "", selected); apierrors.IsNotFound(err) {
			next := *claim
			next.Annotations = maps.Clone(claim.Annotations)
			delete(next.Annotations, volumehelpers.AnnSelectedNode)
			return send(c, kube.Update, &next, "node "+selected+" is gone, so the scheduler must choose again")
		} else if err != nil {
			return err
		}
	} else if node = c.anyNode(class); node == nil {
		return nil
	}
	volume := newVolume(claim, class)
	tie(volume, c.topologyKeys(claim, class, node), class, node)
	volume, err := control.Send(c.env, kube.Create, volume, "provisioned for claim "+claim.Namespace+"/"+claim.Name)
	if apierrors.IsAlreadyExists(err) {
		return nil // the view will show it
	} else if err != nil {
		return err
	}
	return c.bind(volume, claim)
}

// anyNode draws a node that a class allows, or returns nil.
func (c *controller) anyNode(class *storagev1.StorageClass) *corev1.Node {
	if c.nodes == nil {
		c.nodes = kube.Nodes.List(c.env.View, "")
	}
	nodes, driver := c.nodes, nodekit.DriverOf(class)
	unfit := func(node *corev1.Node) bool {
		return !nodekit.TopologyAllows(class, node) || c.drivers.Lacks(node.Name, driver)
	}
	if slices.ContainsFunc(nodes, unfit) {
		nodes = slices.DeleteFunc(slices.Clone(nodes), unfit)
	}
	if len(nodes) == 0 {
		return nil
	}
	return nodes[c.env.Rand().IntN(len(nodes))]
}

func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Volumes.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Finalizers: []string{volumeProtection},
			Annotations: map[string]string{volumehelpers.AnnDynamicallyProvisioned: class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, ClaimRef: nodekit.ClaimRef(claim),
			StorageClassName: class.Name, VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: strings.ReplaceAll(nodekit.DriverOf(class), "/", "."), VolumeHandle: name,
				VolumeAttributes: map[string]string{identityAttribute: identity},
			}},
		},
	}
}
