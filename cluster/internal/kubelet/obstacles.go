package kubelet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// mountTimeout is how long a kubelet waits for volumes before it complains.
const mountTimeout = 2 * time.Minute

// obstacle is what keeps a pod from starting.
type obstacle struct {
	// on is the object whose change may remove it.
	on                      sim.Key
	event, waiting, message string
	// cause is the deletion that put it there. Without one it may soon pass.
	cause sim.EventID
}

func (k *Kubelet) watchPrerequisites() {
	configChanged := func(change kube.Change) {
		key := kube.KeyOf(change.Latest())
		if change.New != nil {
			delete(k.deleted, key)
			k.unblock(key)
		} else if key.Name != "kube-root-ca.crt" && key.Name != "openshift-service-ca.crt" {
			// A real cluster would publish those two again at once.
			k.deleted[key] = change.Event
		}
	}
	k.env.View.Watch(kube.Secrets.GroupKind, configChanged)
	k.env.View.Watch(kube.ConfigMaps.GroupKind, configChanged)
	storageChanged := func(change kube.Change) { k.unblock(kube.KeyOf(change.Latest())) }
	k.env.View.Watch(kube.Claims.GroupKind, storageChanged)
	k.env.View.Watch(kube.Volumes.GroupKind, storageChanged)
}

// block holds a pod back if something that it needs is missing.
func (k *Kubelet) block(p *pod) bool {
	found := k.obstacle(p)
	if found == nil {
		return false
	}
	p.stage, p.blockedOn = blocked, found.on
	k.blocked[found.on] = append(k.blocked[found.on], p)
	complain := func(p *pod) {
		p.state = state{phase: p.state.phase, waiting: found.waiting, message: found.message}
		k.because(k.env.Event(p.object, found.event, found.message), func() { k.reportPod(p) })
	}
	switch {
	case p.state.message == found.message:
	case found.cause != 0:
		k.because(found.cause, func() { complain(p) })
	default:
		p.after(k, mountTimeout, complain)
	}
	return true
}

func (k *Kubelet) unblock(key sim.Key) {
	pods := k.blocked[key]
	delete(k.blocked, key)
	for _, p := range pods {
		if p.stage != blocked || p.blockedOn != key {
			continue
		}
		if found := k.obstacle(p); found != nil && found.on == key {
			k.blocked[key] = append(k.blocked[key], p)
		} else {
			k.begin(p)
		}
	}
}

func (k *Kubelet) obstacle(p *pod) *obstacle {
	// A pod that has run keeps its volumes through a reboot.
	if p.state.phase != corev1.PodRunning {
		for _, claim := range nodekit.ClaimNames(p.object) {
			if on, why := k.volumeMissing(p.object, claim); why != "" {
				return &obstacle{on: on, event: "FailedMount", waiting: "ContainerCreating",
					message: fmt.Sprintf("Unable to attach or mount volumes: %s for claim %q", why, claim)}
			}
		}
	}
	if len(k.deleted) == 0 {
		return nil
	}
	return k.deletedConfig(p.object)
}

func attachmentKey(node string, volume corev1.UniqueVolumeName) sim.Key {
	return sim.Key{Kind: "VolumeAttachment", Namespace: node, Name: string(volume)}
}

// volumesAttached wakes only the pods of the new volumes. A node may have hundreds that wait.
func (k *Kubelet) volumesAttached(old, node *corev1.Node) {
	rest := old.Status.VolumesAttached
	for _, attached := range node.Status.VolumesAttached {
		if at := slices.Index(rest, attached); at >= 0 {
			rest = rest[at+1:]
		} else {
			k.unblock(attachmentKey(node.Name, attached.Name))
		}
	}
}

// volumeMissing says why a claim cannot be mounted, and what must change.
func (k *Kubelet) volumeMissing(object *corev1.Pod, claimName string) (on sim.Key, why string) {
	const timedOut = "timed out waiting"
	claim := kube.Claims.Get(k.env.View, object.Namespace, claimName)
	if !nodekit.Bound(claim) {
		return sim.Key{Kind: kube.Claims.Kind, Namespace: object.Namespace, Name: claimName}, timedOut
	}
	volume := kube.Volumes.Get(k.env.View, "", claim.Spec.VolumeName)
	if volume == nil {
		return sim.Key{Kind: kube.Volumes.Kind, Name: claim.Spec.VolumeName}, timedOut
	}
	name := object.Spec.NodeName
	if source := nodekit.AsCSI(volume).Spec.CSI; source != nil && k.drivers.Lacks(name, source.Driver) {
		return nodeKey(name), fmt.Sprintf("CSINode %s does not contain driver %s", name, source.Driver)
	}
	if node := kube.Nodes.Get(k.env.View, "", name); nodekit.Attachable(k.env.View, volume) && (node == nil || !nodekit.Attached(node, volume.Name)) {
		return attachmentKey(name, nodekit.Attachment(volume.Name)), timedOut
	}
	return sim.Key{}, ""
}

// deletedConfig finds a Secret or ConfigMap that the pod needs and that was
// deleted. One that never existed is assumed to be made by something outside.
func (k *Kubelet) deletedConfig(object *corev1.Pod) *obstacle {
	var found *obstacle
	need := func(kind, name string, optional *bool) {
		key := sim.Key{Kind: kind, Namespace: object.Namespace, Name: name}
		if cause, deleted := k.deleted[key]; deleted && found == nil && !ptr.Deref(optional, false) {
			found = &obstacle{on: key, cause: cause, event: "Failed", waiting: "CreateContainerConfigError",
				message: fmt.Sprintf("%s %q not found", strings.ToLower(kind), name)}
		}
	}
	for i := range object.Spec.Volumes {
		volume := &object.Spec.Volumes[i]
		if volumeReferences(volume, need); found != nil {
			found.event, found.waiting = "FailedMount", "ContainerCreating"
			found.message = fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, found.message)
			return found
		}
	}
	for _, containers := range [...][]corev1.Container{object.Spec.InitContainers, object.Spec.Containers} {
		for i := range containers {
			environmentReferences(&containers[i], need)
		}
	}
	return found
}

func volumeReferences(volume *corev1.Volume, visit func(kind, name string, optional *bool)) {
	switch {
	case volume.Secret != nil:
		visit(kube.Secrets.Kind, volume.Secret.SecretName, volume.Secret.Optional)
	case volume.ConfigMap != nil:
		visit(kube.ConfigMaps.Kind, volume.ConfigMap.Name, volume.ConfigMap.Optional)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				visit(kube.Secrets.Kind, source.Secret.Name, source.Secret.Optional)
			}
			if source.ConfigMap != nil {
				visit(kube.ConfigMaps.Kind, source.ConfigMap.Name, source.ConfigMap.Optional)
			}
		}
	}
}

func environmentReferences(container *corev1.Container, visit func(kind, name string, optional *bool)) {
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			visit(kube.Secrets.Kind, source.SecretRef.Name, source.SecretRef.Optional)
		}
		if source.ConfigMapRef != nil {
			visit(kube.ConfigMaps.Kind, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		}
	}
	for _, variable := range container.Env {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.SecretKeyRef != nil:
			visit(kube.Secrets.Kind, source.SecretKeyRef.Name, source.SecretKeyRef.Optional)
		case source.ConfigMapKeyRef != nil:
			visit(kube.ConfigMaps.Kind, source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Optional)
		}
	}
}
