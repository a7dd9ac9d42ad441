// Package volumes is all that happens to storage outside the scheduler and the
// kubelet: claims are bound to volumes that exist or are provisioned for them,
// volumes are attached to the nodes of their pods and reclaimed after use, and
// finalizers keep both while they are needed.
package volumes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

type controller struct {
	env       *control.Env
	claims    *control.Queue[types.NamespacedName]
	volumes   *control.Queue[string]
	ephemeral *control.Queue[types.NamespacedName]
	attacher  *attacher

	// users has the pods that are on a node, by the claims that they mount.
	users map[types.NamespacedName][]*corev1.Pod
	// waiting has the unbound claims.
	waiting        map[types.NamespacedName]bool
	volumesByClaim nodekit.VolumeIndex
	// nodes is kept for its labels, and is nil once they have changed.
	nodes   []*corev1.Node
	drivers nodekit.Drivers
	// precedents has the labels that tie down the volumes of real drivers.
	precedents map[precedent][]string

	instant time.Duration
	burst   int
}

// Start runs the volume controller.
func Start(env *control.Env) {
	c := &controller{
		env: env, users: map[types.NamespacedName][]*corev1.Pod{},
		waiting: map[types.NamespacedName]bool{}, volumesByClaim: nodekit.VolumeIndex{}, precedents: map[precedent][]string{},
	}
	c.claims = control.NewQueue(env.Actor, c.syncClaim)
	c.volumes = control.NewQueue(env.Actor, c.syncVolume)
	c.ephemeral = control.NewQueue(env.Actor, c.createEphemeralClaims)
	c.attacher = newAttacher(env, c.users)
	nodekit.Follow(env.View, kube.Nodes, c.nodeChanged)
	c.drivers.Follow(env.View, func(string) { c.retryWaiting() })
	nodekit.Follow(env.View, kube.Volumes, c.volumeChanged)
	nodekit.Follow(env.View, kube.Claims, c.claimChanged)
	nodekit.Follow(env.View, kube.Pods, c.podChanged)
	kube.StorageClasses.Watch(env.View, func(_, _ *storagev1.StorageClass) { c.retryWaiting() })
}

// pace spreads out the work that comes of one instant, such as the loading of a
// large cluster, which would otherwise look like a spin.
func (c *controller) pace() time.Duration {
	if now := c.env.Kernel().Elapsed(); now != c.instant {
		c.instant, c.burst = now, 0
	}
	c.burst++
	return time.Duration(c.burst/100) * time.Millisecond
}

func (c *controller) retryWaiting() {
	for _, name := range slices.SortedFunc(maps.Keys(c.waiting), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		c.claims.AddAfter(name, c.pace())
	}
}

func (c *controller) nodeChanged(old, node *corev1.Node) {
	if old == nil || node == nil || !maps.Equal(old.Labels, node.Labels) {
		c.nodes = nil
		c.retryWaiting()
	}
	c.attacher.nodeChanged(old, node)
}

func (c *controller) claimChanged(old, claim *corev1.PersistentVolumeClaim) {
	latest := cmp.Or(claim, old)
	name := control.NameOf(latest)
	if claim == nil {
		delete(c.waiting, name)
	} else if nodekit.Bound(claim) {
		delete(c.waiting, name)
		if !nodekit.Bound(old) {
			c.attacher.claimBound(claim)
		}
	} else {
		c.waiting[name] = true
	}
	// Its volumes are now released, or one was reserved for it in vain.
	if claim == nil || old != nil && old.Spec.VolumeName != claim.Spec.VolumeName {
		for _, volume := range c.volumesByClaim[name] {
			c.volumes.AddAfter(volume.Name, c.pace())
		}
	}
	if claim != nil && (!nodekit.Bound(claim) || claim.DeletionTimestamp != nil || !slices.Contains(claim.Finalizers, claimProtection)) {
		c.claims.AddAfter(name, c.pace())
	}
}

func (c *controller) volumeChanged(old, volume *corev1.PersistentVolume) {
	latest := cmp.Or(volume, old)
	c.volumesByClaim.Update(old, volume)
	if claim := nodekit.ReservedFor(latest); claim.Name != "" && (volume == nil || c.waiting[claim]) {
		c.claims.AddAfter(claim, c.pace())
	}
	if volume == nil {
		return
	}
	if volume.Status.Phase == corev1.VolumeAvailable && volume.Spec.ClaimRef == nil {
		c.retryWaiting()
	}
	if old == nil {
		c.learnTopology(volume)
		c.attacher.volumeAdded(volume)
	}
	c.volumes.AddAfter(volume.Name, c.pace())
}

func (c *controller) podChanged(old, pod *corev1.Pod) {
	latest := cmp.Or(pod, old)
	claims := nodekit.ClaimNames(latest)
	if len(claims) == 0 {
		return
	}
	if old == nil && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		c.ephemeral.AddAfter(control.NameOf(pod), c.pace())
	}
	if latest.Spec.NodeName == "" {
		return
	}
	for _, claimName := range claims {
		name := types.NamespacedName{Namespace: latest.Namespace, Name: claimName}
		users := c.users[name]
		switch at := slices.IndexFunc(users, func(user *corev1.Pod) bool { return user.UID == latest.UID }); {
		case pod != nil && at >= 0:
			users[at] = pod
		case pod != nil:
			c.users[name] = append(users, pod)
		case len(users) == 1 && at == 0:
			delete(c.users, name)
		case at >= 0:
			c.users[name] = slices.Delete(users, at, at+1)
		}
		claim := kube.Claims.Get(c.env.View, name.Namespace, name.Name)
		if claim != nil && claim.DeletionTimestamp != nil {
			c.claims.Add(name)
		}
		arrived := pod != nil && (old == nil || old.Spec.NodeName == "") && needsAttachment(pod)
		left := pod == nil || old != nil && !kube.PodFinished(old) && kube.PodFinished(pod)
		if claim != nil && claim.Spec.VolumeName != "" && (arrived || left) {
			c.attacher.queue.Add(claim.Spec.VolumeName)
		}
	}
}
