package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// csiNodes say how many volumes each driver can attach to a node.
var csiNodes = schema.GroupKind{Group: storagev1.GroupName, Kind: "CSINode"}

// disk is a volume that a pod names directly, without a claim.
type disk struct{ kind, name string }

func diskOf(volume *corev1.Volume) (named disk, readOnly bool) {
	switch {
	case volume.GCEPersistentDisk != nil:
		return disk{"gce", volume.GCEPersistentDisk.PDName}, volume.GCEPersistentDisk.ReadOnly
	case volume.AWSElasticBlockStore != nil:
		return disk{"ebs", volume.AWSElasticBlockStore.VolumeID}, false
	case volume.ISCSI != nil:
		return disk{"iscsi", volume.ISCSI.IQN}, volume.ISCSI.ReadOnly
	case volume.RBD != nil:
		return disk{"rbd", volume.RBD.RBDPool + "/" + volume.RBD.RBDImage}, volume.RBD.ReadOnly
	}
	return disk{}, false
}

func isDisk(volume *corev1.Volume) bool {
	named, _ := diskOf(volume)
	return named != disk{}
}

func (n *node) diskTaken(wanted []*corev1.Volume) bool {
	for _, volume := range wanted {
		want, onlyReads := diskOf(volume)
		for _, other := range n.pods {
			for i := range other.object.Spec.Volumes {
				if taken, otherOnlyReads := diskOf(&other.object.Spec.Volumes[i]); taken == want && (!onlyReads || !otherOnlyReads) {
					return true
				}
			}
		}
	}
	return false
}

func (s *scheduler) limitsChanged(old, object kube.Object) {
	n := s.node(cmp.Or(object, old).GetName())
	n.volumeLimits = nil
	var limits storagev1.CSINode
	if content, exists := object.(*unstructured.Unstructured); exists && convert.Into(content.Object, &limits) == nil {
		n.volumeLimits = map[string]int{}
		for _, driver := range limits.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				n.volumeLimits[driver.Name] = int(*driver.Allocatable.Count)
			}
		}
	}
	s.wakeClaimUsers()
}

func (a *attempt) exceedsVolumeLimit(n *node) bool {
	for _, claim := range a.pod.claims {
		driver := a.driverOf(claim)
		limit, limited := n.volumeLimits[driver]
		if !limited || n.claims+len(a.pod.claims) <= limit {
			continue
		}
		attached := map[types.NamespacedName]bool{}
		for _, user := range append(slices.Clip(n.pods), a.pod) {
			for _, other := range user.claims {
				if a.driverOf(other) == driver {
					attached[other] = attached[other] || user != a.pod
				}
			}
		}
		if !attached[claim] && len(attached) > limit {
			return true
		}
	}
	return false
}

func (a *attempt) driverOf(name types.NamespacedName) string {
	if volume := nodekit.VolumeOf(a.view, name.Namespace, name.Name); volume != nil {
		if volume.Spec.CSI != nil {
			return volume.Spec.CSI.Driver
		}
	} else if claim := kube.Claims.Get(a.view, name.Namespace, name.Name); claim != nil {
		if class := nodekit.ClassOf(a.view, claim); class != nil {
			return class.Provisioner
		}
	}
	return ""
}
