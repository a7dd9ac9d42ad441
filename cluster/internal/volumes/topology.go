package volumes

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/nodekit"
)

const (
	// identityAttribute is where a provisioner signs its volumes.
	identityAttribute = "storage.kubernetes.io/csiProvisionerIdentity"
	identity          = "upsim"
)

// Where the input shows neither a driver's volumes nor its topology, its name is all there is to go by.
var (
	nodeLocal = regexp.MustCompile(`(?i)\blocal|lvm|hostpath|zfs`)
	// replicated drivers may report a topology, and still serve a volume to any node.
	replicated = regexp.MustCompile(`(?i)longhorn|portworx|pxd|linstor`)
	networked  = regexp.MustCompile(`(?i)ceph|rbd|gluster|iscsi|trident`)
	zonal      = regexp.MustCompile(`(?i)disk|block|\bebs\b|\bpd\b|cinder`)
	// regional matches the values of the parameters that ask for a disk in several zones.
	regional = regexp.MustCompile(`(?i)_zrs$|^regional-pd$`)
)

// precedent names the volumes that a driver makes alike.
type precedent struct {
	class  string
	shared bool
}

func precedentOf(class string, modes []corev1.PersistentVolumeAccessMode) precedent {
	return precedent{class, slices.Contains(modes, corev1.ReadWriteMany)}
}

// learnTopology notes the labels to which a real driver has tied a volume.
func (c *controller) learnTopology(volume *corev1.PersistentVolume) {
	key := precedentOf(volume.Spec.StorageClassName, volume.Spec.AccessModes)
	_, known := c.precedents[key]
	if source := volume.Spec.CSI; known || volume.Annotations[volumehelpers.AnnDynamicallyProvisioned] == "" ||
		source != nil && source.VolumeAttributes[identityAttribute] == identity {
		return
	}
	var keys []string
	// A volume with several terms is in several zones, which one node's labels cannot tell.
	if affinity := nodekit.AsCSI(volume).Spec.NodeAffinity; affinity != nil && affinity.Required != nil && len(affinity.Required.NodeSelectorTerms) == 1 {
		term := affinity.Required.NodeSelectorTerms[0]
		for _, required := range term.MatchExpressions {
			if len(required.Values) == 1 {
				keys = append(keys, required.Key)
			}
		}
		if len(term.MatchFields) > 0 {
			keys = append(keys, corev1.LabelHostname)
		}
	}
	c.precedents[key] = keys
}

// topologyKeys returns the labels that tie a new volume to the nodes like this one.
func (c *controller) topologyKeys(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, node *corev1.Node) []string {
	key, driver := precedentOf(class.Name, claim.Spec.AccessModes), nodekit.DriverOf(class)
	if keys, known := c.precedents[key]; known {
		return keys
	}
	anywhere := key.shared || nodekit.FileShare(driver) || replicated.MatchString(driver)
	for _, value := range class.Parameters { // any order
		anywhere = anywhere || regional.MatchString(value)
	}
	switch entry := c.drivers.Find(node.Name, driver); {
	case anywhere:
		return nil
	case entry != nil:
		return entry.TopologyKeys
	case nodeLocal.MatchString(driver):
		return []string{corev1.LabelHostname}
	case networked.MatchString(driver):
		return nil
	case zonal.MatchString(driver) || nodekit.WaitsForConsumer(class):
		return []string{corev1.LabelTopologyZone}
	}
	return nil
}

// tie gives a volume the node's values for those labels, and for those that its class restricts.
func tie(volume *corev1.PersistentVolume, keys []string, class *storagev1.StorageClass, node *corev1.Node) {
	keys = slices.Clone(keys)
	for _, term := range class.AllowedTopologies {
		for _, required := range term.MatchLabelExpressions {
			keys = append(keys, required.Key)
		}
	}
	slices.Sort(keys)
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Compact(keys) {
		value, labelled := node.Labels[key]
		if !labelled {
			continue
		}
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		if key == corev1.LabelTopologyZone {
			volume.Labels = map[string]string{key: value}
		}
	}
	if len(term.MatchExpressions) > 0 {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
	}
}
