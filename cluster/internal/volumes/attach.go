package volumes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// forceDetachAfter is how long a volume stays on a dead node that no longer
// needs it but never said that it was unmounted.
const forceDetachAfter = 6 * time.Minute

// attacher moves disks between nodes, and lists them in each node's status for
// the kubelet. A pod that already runs has its disks, listed or not.
type attacher struct {
	env   *control.Env
	queue *control.Queue[string]
	users map[types.NamespacedName][]*corev1.Pod
	// held is by volume name. It is ahead of a view that lags.
	held map[string][]*attachment
	// refused has the pods that were told of a multi-attach error, by volume name.
	refused map[string][]types.UID
}

type attachment struct {
	node   string
	listed bool
	// readyAt is when the attach will be done, and forceAt, if set, when it is undone by force.
	readyAt, forceAt time.Duration
}

func newAttacher(env *control.Env, users map[types.NamespacedName][]*corev1.Pod) *attacher {
	a := &attacher{env: env, users: users, held: map[string][]*attachment{}, refused: map[string][]types.UID{}}
	a.queue = control.NewQueue(env.Actor, a.sync)
	return a
}

func needsAttachment(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending || pod.Status.Phase == ""
}

func (a *attacher) claimBound(claim *corev1.PersistentVolumeClaim) {
	if slices.ContainsFunc(a.users[control.NameOf(claim)], needsAttachment) {
		a.queue.Add(claim.Spec.VolumeName)
	}
}

func (a *attacher) volumeAdded(volume *corev1.PersistentVolume) {
	if slices.ContainsFunc(a.users[nodekit.ReservedFor(volume)], needsAttachment) {
		a.queue.Add(volume.Name)
	}
}

func (a *attacher) nodeChanged(old, node *corev1.Node) {
	if old != nil && node != nil && kube.NodeReady(old) == kube.NodeReady(node) &&
		nodekit.OutOfService(old) == nodekit.OutOfService(node) && slices.Equal(old.Status.VolumesInUse, node.Status.VolumesInUse) {
		return
	}
	for _, version := range [...]*corev1.Node{old, node} {
		if version == nil {
			continue
		}
		for _, name := range version.Status.VolumesInUse {
			a.found(name, version.Name, version == node, false)
		}
		for _, attached := range version.Status.VolumesAttached {
			a.found(attached.Name, version.Name, old == nil, true)
		}
	}
}

// found looks again at a volume in a node's status, and can adopt it.
func (a *attacher) found(name corev1.UniqueVolumeName, node string, adopt, listed bool) {
	volume, ours := nodekit.AttachedVolume(name)
	if !ours {
		return
	}
	if adopt {
		held := a.attachment(volume, node)
		if held == nil {
			held = &attachment{node: node}
			a.held[volume] = append(a.held[volume], held)
		}
		held.listed = held.listed || listed
	}
	a.queue.Add(volume)
}

func (a *attacher) attachment(volume, node string) *attachment {
	for _, held := range a.held[volume] {
		if held.node == node {
			return held
		}
	}
	return nil
}

func (a *attacher) sync(name string) error {
	var pods []*corev1.Pod
	volume := kube.Volumes.Get(a.env.View, "", name)
	if volume != nil && nodekit.Attachable(a.env.View, volume) {
		pods = slices.DeleteFunc(slices.Clone(a.users[nodekit.ReservedFor(volume)]), kube.PodFinished)
	}
	for _, held := range slices.Clone(a.held[name]) {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == held.node }) {
			held.forceAt = 0
		} else if err := a.detach(name, held); err != nil {
			return err
		}
	}
	told := a.refused[name]
	delete(a.refused, name)
	var failure error
	for _, pod := range pods {
		if !needsAttachment(pod) {
			continue
		}
		if conflict := a.conflict(volume, pod, pods); conflict != "" {
			if !slices.Contains(told, pod.UID) {
				a.env.Event(pod, "FailedAttachVolume", fmt.Sprintf("Multi-Attach error for volume %q %s", name, conflict))
			}
			a.refused[name] = append(a.refused[name], pod.UID)
			continue
		}
		failure = cmp.Or(failure, a.attach(name, pod.Spec.NodeName, pods))
	}
	return failure
}

// conflict says why a volume cannot go to a pod's node, if so.
func (a *attacher) conflict(volume *corev1.PersistentVolume, pod *corev1.Pod, pods []*corev1.Pod) string {
	modes := volume.Spec.AccessModes
	if slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) || a.attachment(volume.Name, pod.Spec.NodeName) != nil {
		return ""
	}
	var holders []string
	for _, other := range pods {
		if other.Spec.NodeName != pod.Spec.NodeName && (!needsAttachment(other) || a.attachment(volume.Name, other.Spec.NodeName) != nil) {
			holders = append(holders, other.Name)
		}
	}
	switch {
	case len(holders) > 0:
		return "Volume is already used by pod(s) " + strings.Join(holders, ", ")
	case len(a.held[volume.Name]) > 0:
		return "Volume is already exclusively attached to one node and can't be attached to another"
	}
	return ""
}

func (a *attacher) attach(volume, node string, pods []*corev1.Pod) error {
	now := a.env.Kernel().Elapsed()
	held := a.attachment(volume, node)
	if held == nil {
		held = &attachment{node: node}
		a.held[volume] = append(a.held[volume], held)
		if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node && !needsAttachment(pod) }) {
			held.readyAt = now + a.env.Timings.VolumeAttach.Draw(a.env.Rand())
		}
	}
	if held.listed {
		return nil
	}
	if now < held.readyAt {
		a.queue.AddAfter(volume, held.readyAt-now)
		return nil
	}
	object, err := nodekit.Read(a.env, kube.Nodes, "", node)
	if err == nil && !nodekit.Attached(object, volume) {
		next := *object
		next.Status.VolumesAttached = append(slices.Clip(object.Status.VolumesAttached), corev1.AttachedVolume{Name: nodekit.Attachment(volume)})
		_, err = control.Send(a.env, kube.UpdateStatus, &next, "attached volume "+volume)
	}
	held.listed = err == nil
	return control.IgnoreNotFound(err)
}

func (a *attacher) detach(volume string, held *attachment) error {
	node, err := nodekit.Read(a.env, kube.Nodes, "", held.node)
	if control.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil {
		name, note := nodekit.Attachment(volume), "detached volume "+volume
		mounted := slices.Contains(node.Status.VolumesInUse, name)
		if mounted {
			if !a.mayForce(volume, held, node) {
				return nil
			}
			note += " by force"
		}
		if mounted || nodekit.Attached(node, volume) {
			next := *node
			next.Status.VolumesAttached = slices.DeleteFunc(slices.Clone(node.Status.VolumesAttached), func(attached corev1.AttachedVolume) bool { return attached.Name == name })
			next.Status.VolumesInUse = slices.DeleteFunc(slices.Clone(node.Status.VolumesInUse), func(other corev1.UniqueVolumeName) bool { return other == name })
			// The write may take effect and still fail.
			held.listed = false
			if _, err := control.Send(a.env, kube.UpdateStatus, &next, note); err != nil {
				return err
			}
		}
	}
	if a.held[volume] = slices.DeleteFunc(a.held[volume], func(other *attachment) bool { return other == held }); len(a.held[volume]) == 0 {
		delete(a.held, volume)
	}
	return nil
}

func (a *attacher) mayForce(volume string, held *attachment, node *corev1.Node) bool {
	if nodekit.OutOfService(node) {
		return true
	}
	now := a.env.Kernel().Elapsed()
	held.forceAt = cmp.Or(held.forceAt, now+forceDetachAfter)
	if now < held.forceAt {
		a.queue.AddAfter(volume, held.forceAt-now)
		return false
	}
	return !kube.NodeReady(node)
}
