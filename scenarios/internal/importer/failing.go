package importer

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

// template identifies the pods that are made alike.
type template struct{ namespace, owner, revision string }

func templateOf(pod *corev1.Pod) template {
	if owner := cmp.Or(metav1.GetControllerOfNoCopy(pod), standin.UnknownOwner(pod)); owner != nil {
		return template{pod.Namespace, string(owner.UID), pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	}
	return template{namespace: pod.Namespace, owner: pod.Name}
}

// keepBrokenPodsBroken takes a template all of whose pods fail to be at fault,
// so that its replacements fail in the same way.
func (im *importer) keepBrokenPodsBroken() {
	broken, works := map[template]cluster.PodEffect{}, map[template]bool{}
	for _, pod := range kube.Pods.List(im.view, "") {
		node := kube.Nodes.Get(im.view, "", pod.Spec.NodeName)
		switch {
		case kube.PodReady(pod):
			works[templateOf(pod)] = true
			delete(broken, templateOf(pod))
		case node != nil && kube.NodeReady(node) && !kube.PodFinished(pod) && pod.DeletionTimestamp == nil && !works[templateOf(pod)]:
			broken[templateOf(pod)] = failureOf(pod)
		}
	}
	if len(broken) == 0 {
		return
	}
	for _, effect := range []cluster.PodEffect{cluster.PodCannotPull, cluster.PodCrashes, cluster.PodNeverReady} {
		im.cluster.InjectPodFault(cluster.PodFault{Effect: effect, Matches: func(pod *corev1.Pod) bool {
			failure, fails := broken[templateOf(pod)]
			return fails && failure == effect
		}})
	}
}

func failureOf(pod *corev1.Pod) cluster.PodEffect {
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, status := range statuses {
			if status.State.Waiting == nil {
				continue
			}
			switch status.State.Waiting.Reason {
			case "ErrImagePull", "ImagePullBackOff", "InvalidImageName":
				return cluster.PodCannotPull
			case "CrashLoopBackOff":
				return cluster.PodCrashes
			}
		}
	}
	return cluster.PodNeverReady
}
