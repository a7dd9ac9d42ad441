package rig

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func with[O any](object O, changes []func(O)) O {
	for _, change := range changes {
		change(object)
	}
	return object
}

// Node is a node with 4 CPUs in a zone, or in none.
func Node(name, zone string, changes ...func(*corev1.Node)) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	return with(node, changes)
}

// Tainted taints a node.
func Tainted(key string, effect corev1.TaintEffect) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect})
	}
}

// Pod is a bare pod in the default namespace.
func Pod(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	return with(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app:1"}}},
	}, changes)
}

// On puts a pod on a node without the scheduler.
func On(node string) func(*corev1.Pod) { return func(pod *corev1.Pod) { pod.Spec.NodeName = node } }

// App labels a pod.
func App(name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, "app", name) }
}

// OfApp selects the pods with that [App].
func OfApp(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// Requests makes a pod ask for a resource.
func Requests(name corev1.ResourceName, quantity string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		resources := &pod.Spec.Containers[0].Resources
		if resources.Limits == nil {
			resources.Limits, resources.Requests = corev1.ResourceList{}, corev1.ResourceList{}
		}
		resources.Limits[name], resources.Requests[name] = resource.MustParse(quantity), resource.MustParse(quantity)
	}
}

// CPU makes a pod ask for CPUs.
func CPU(quantity string) func(*corev1.Pod) { return Requests(corev1.ResourceCPU, quantity) }

// Mounts gives a pod a claim.
func Mounts(claim string) func(*corev1.Pod) {
	return HasVolume(claim, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}})
}

// HasVolume gives a pod any volume.
func HasVolume(name string, source corev1.VolumeSource) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

// Tolerates gives a pod a toleration of a key, or of all, for good or for some seconds.
func Tolerates(key string, seconds ...int64) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists}
		if len(seconds) > 0 {
			toleration.Effect, toleration.TolerationSeconds = corev1.TaintEffectNoExecute, &seconds[0]
		}
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	}
}

// Status gives a pod the status that it is to be restored with.
func Status(phase corev1.PodPhase, ready corev1.ConditionStatus) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status = corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
	}
}

// Mirror makes a pod stand for a static pod.
func Mirror(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.MirrorPodAnnotationKey, "hash")
}

// Class is a storage class called disk, which provisions for the first consumer.
func Class(changes ...func(*storagev1.StorageClass)) *storagev1.StorageClass {
	return with(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Provisioner: "disk.example.com",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, changes)
}

// Immediate makes a class bind without waiting for a pod.
func Immediate(class *storagev1.StorageClass) {
	class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
}

// Static makes a class provision nothing.
func Static(class *storagev1.StorageClass) { class.Provisioner = "kubernetes.io/no-provisioner" }

// Claim asks [Class] for 10 GiB that one node can write.
func Claim(name string, changes ...func(*corev1.PersistentVolumeClaim)) *corev1.PersistentVolumeClaim {
	return with(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("disk"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}},
		},
	}, changes)
}

// Access sets a claim's access mode.
func Access(mode corev1.PersistentVolumeAccessMode) func(*corev1.PersistentVolumeClaim) {
	return func(claim *corev1.PersistentVolumeClaim) { claim.Spec.AccessModes[0] = mode }
}

// Volume is a disk of [Class] that any node can reach.
func Volume(name, size string, changes ...func(*corev1.PersistentVolume)) *corev1.PersistentVolume {
	return with(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: "disk", AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.com", VolumeHandle: name}},
		},
	}, changes)
}

// LocalTo makes a volume a folder of a node.
func LocalTo(node string) func(*corev1.PersistentVolume) {
	return func(volume *corev1.PersistentVolume) {
		volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/disk"}}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: NodesWith(corev1.LabelHostname, node)}
	}
}

// NodesWith selects the nodes that have a label.
func NodesWith(key, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}
