package kubelet

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// mostImages is where a real kubelet cuts off the list in its node's status.
const mostImages = 50

// missingImage returns an image that a pod must not pull and that its machine
// is known to lack, or "".
func (k *Kubelet) missingImage(p *pod) string {
	for _, containers := range [...][]corev1.Container{p.object.Spec.InitContainers, p.object.Spec.Containers} {
		for i := range containers {
			if container := &containers[i]; container.ImagePullPolicy == corev1.PullNever && k.lacksImage(p.machine, container.Image) {
				return container.Image
			}
		}
	}
	return ""
}

func (k *Kubelet) lacksImage(m *machine, image string) bool {
	if !m.joined {
		return k.knownToLack(m, image)
	}
	// What any older machine lacks is not part of the disk that new ones boot from.
	if m.ran[image] {
		return false
	}
	for _, other := range k.machines { // any order
		if !other.joined && k.knownToLack(other, image) {
			return true
		}
	}
	return false
}

func (k *Kubelet) knownToLack(m *machine, image string) bool {
	return len(m.images) > 0 && len(m.images) < mostImages && !m.ran[image] &&
		!slices.ContainsFunc(m.images, func(listed corev1.ContainerImage) bool {
			return slices.ContainsFunc(listed.Names, func(name string) bool { return sameImage(name, image) })
		})
}

// sameImage compares a runtime's full name for an image with a pod's, which may
// leave out the registry and the tag.
func sameImage(listed, image string) bool {
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		return strings.HasSuffix(listed, "@"+digest)
	}
	if !strings.Contains(path.Base(image), ":") {
		image += ":latest"
	}
	return listed == image || strings.HasSuffix(listed, "/"+image) ||
		listed == strings.Replace(image, "docker.io/", "docker.io/library/", 1)
}

// keepImages remembers that a machine has the images of a pod that runs on it.
func (k *Kubelet) keepImages(p *pod) {
	if !k.imagesListed || kube.PodFinished(p.object) {
		return
	}
	if p.machine.ran == nil {
		p.machine.ran = map[string]bool{}
	}
	for _, containers := range [...][]corev1.Container{p.object.Spec.InitContainers, p.object.Spec.Containers} {
		for i := range containers {
			p.machine.ran[containers[i].Image] = true
		}
	}
}
