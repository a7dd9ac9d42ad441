package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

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

// attachment is a volume as its driver knows it.
type attachment struct{ driver, handle string }

// attachments returns the volumes of a pod that count against a driver's limit.
func (a *attempt) attachments(p *pod) []attachment {
	found := slices.Clip(p.inline)
	for _, name := range p.claims {
		if volume := nodekit.VolumeOf(a.view, name.Namespace, name.Name); volume != nil {
			if source := nodekit.AsCSI(volume).Spec.CSI; source != nil {
				found = append(found, attachment{source.Driver, source.VolumeHandle})
			}
		} else if claim := kube.Claims.Get(a.view, name.Namespace, name.Name); claim != nil {
			if class := nodekit.ClassOf(a.view, claim); class != nil {
				found = append(found, attachment{nodekit.DriverOf(class), name.String()})
			}
		}
	}
	return found
}

func (a *attempt) exceedsVolumeLimit(n *node) bool {
	for _, driver := range a.drivers.On(n.name) {
		if driver.Allocatable == nil || driver.Allocatable.Count == nil {
			continue
		}
		limit := int(*driver.Allocatable.Count)
		if n.volumes+len(a.pod.claims)+len(a.pod.inline) <= limit {
			continue
		}
		handles := map[string]bool{}
		add := func(p *pod) {
			for _, volume := range a.attachments(p) {
				if volume.driver == driver.Name {
					handles[volume.handle] = true
				}
			}
		}
		for _, resident := range n.pods {
			add(resident)
		}
		before := len(handles)
		if add(a.pod); len(handles) > max(before, limit) {
			return true
		}
	}
	return false
}
