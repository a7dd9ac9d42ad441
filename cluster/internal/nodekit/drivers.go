package nodekit

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

var (
	// CSINodes list the storage drivers of each node, with their topology and limits.
	CSINodes   = schema.GroupKind{Group: storagev1.GroupName, Kind: "CSINode"}
	csiDrivers = schema.GroupKind{Group: storagev1.GroupName, Kind: "CSIDriver"}

	translator = csitranslation.New()
)

// Drivers knows which storage drivers have registered on which node.
type Drivers struct {
	byNode map[string][]storagev1.CSINodeDriver
	// nodes counts the nodes of each driver.
	nodes map[string]int
}

// Follow keeps the index up to date, and calls changed with each node whose drivers changed.
func (d *Drivers) Follow(view kube.View, changed func(node string)) {
	d.byNode, d.nodes = map[string][]storagev1.CSINodeDriver{}, map[string]int{}
	Follow(view, kube.Typed[kube.Object]{GroupKind: CSINodes}, func(old, object kube.Object) {
		name := cmp.Or(object, old).GetName()
		for _, driver := range d.byNode[name] {
			d.nodes[driver.Name]--
		}
		delete(d.byNode, name)
		var registration storagev1.CSINode
		if content, exists := object.(*unstructured.Unstructured); exists && convert.Into(content.Object, &registration) == nil {
			d.byNode[name] = registration.Spec.Drivers
		}
		for _, driver := range d.byNode[name] {
			d.nodes[driver.Name]++
		}
		changed(name)
	})
}

// On returns the drivers of a node.
func (d *Drivers) On(node string) []storagev1.CSINodeDriver { return d.byNode[node] }

// Find returns a driver's entry for a node, or nil.
func (d *Drivers) Find(node, driver string) *storagev1.CSINodeDriver {
	drivers := d.byNode[node]
	if at := slices.IndexFunc(drivers, func(entry storagev1.CSINodeDriver) bool { return entry.Name == driver }); at >= 0 {
		return &drivers[at]
	}
	return nil
}

// Lacks reports whether a node is known to be without a driver that others have.
func (d *Drivers) Lacks(node, driver string) bool {
	_, registered := d.byNode[node]
	return registered && d.nodes[driver] > 0 && d.Find(node, driver) == nil
}

// AsCSI returns an in-tree volume as the driver that has taken over sees it, and any other as it is.
func AsCSI(volume *corev1.PersistentVolume) *corev1.PersistentVolume {
	if volume.Spec.CSI == nil && translator.IsPVMigratable(volume) {
		if translated, err := translator.TranslateInTreePVToCSI(klog.Logger{}, volume); err == nil {
			return translated
		}
	}
	return volume
}

// InlineCSI returns the driver's view of an in-tree disk that a pod names without a claim, or nil.
func InlineCSI(volume *corev1.Volume, namespace string) *corev1.CSIPersistentVolumeSource {
	if translator.IsInlineMigratable(volume) {
		if translated, err := translator.TranslateInTreeInlineVolumeToCSI(klog.Logger{}, volume, namespace); err == nil {
			return translated.Spec.CSI
		}
	}
	return nil
}

// DriverOf names the driver that makes the volumes of a class.
func DriverOf(class *storagev1.StorageClass) string {
	if translator.IsMigratableIntreePluginByName(class.Provisioner) {
		if driver, err := translator.GetCSINameFromInTreeName(class.Provisioner); err == nil {
			return driver
		}
	}
	return class.Provisioner
}

// Attachable reports whether a volume is a disk that must be attached to a
// node, unlike a folder of the node or a network file system.
func Attachable(view kube.View, volume *corev1.PersistentVolume) bool {
	source := &volume.Spec.PersistentVolumeSource
	if source.CSI == nil {
		return source.Local == nil && source.HostPath == nil && source.NFS == nil &&
			source.CephFS == nil && source.Glusterfs == nil && source.AzureFile == nil
	}
	if driver, found := view.Get(csiDrivers, "", source.CSI.Driver).(*unstructured.Unstructured); found {
		required, stated, _ := unstructured.NestedBool(driver.Object, "spec", "attachRequired")
		return required || !stated
	}
	// The input seldom has the CSIDriver, which for these says that there is nothing to attach.
	return !FileShare(source.CSI.Driver)
}

// FileShare reports whether a driver's name suggests volumes that are mounted over the network.
func FileShare(driver string) bool {
	driver = strings.ToLower(driver)
	return slices.ContainsFunc([]string{"nfs", "efs", "smb", "file", "fsx", "fuse"}, func(word string) bool { return strings.Contains(driver, word) })
}
