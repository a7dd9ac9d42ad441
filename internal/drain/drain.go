// Package drain takes pods off a node. It is the part that every way of updating
// nodes has in common: a [Tracker] finds the pods, and an [Evictor] asks them to
// leave and waits until they have. When to cordon, how long to wait and what to
// do then is up to the caller.
package drain

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// Tracker serves all the drains of one process with one watch of the pods.
type Tracker struct {
	kernel *sim.Kernel
	client kubernetes.Interface
	// leaving has the evictor that waits for each pod.
	leaving map[sim.Key]*Evictor
}

// Track starts the watch.
func Track(kernel *sim.Kernel, client kubernetes.Interface, watcher api.Watcher) *Tracker {
	t := &Tracker{kernel: kernel, client: client, leaving: map[sim.Key]*Evictor{}}
	watcher.Watch(schema.GroupKind{Kind: "Pod"}, func(key sim.Key) {
		if e := t.leaving[key]; e != nil {
			e.podChanged(key)
		}
	})
	return t
}

// Pods lists the pods of a node, without those that stay.
func (t *Tracker) Pods(node string, stays func(*corev1.Pod) (bool, error)) ([]*corev1.Pod, error) {
	onNode := fields.OneTermEqualSelector("spec.nodeName", node).String()
	list, err := t.client.CoreV1().Pods(metav1.NamespaceAll).List(context.Background(), metav1.ListOptions{FieldSelector: onNode})
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	for i := range list.Items {
		stays, err := stays(&list.Items[i])
		if err != nil {
			return nil, err
		}
		if !stays {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods, nil
}

// BelongsToNode reports whether a pod is a static one, or a running one of a
// DaemonSet that exists. Evicting it would only bring it back.
func (t *Tracker) BelongsToNode(pod *corev1.Pod) (bool, error) {
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return true, nil
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "DaemonSet" || Finished(pod) {
		return false, nil
	}
	_, err := t.client.AppsV1().DaemonSets(pod.Namespace).Get(context.Background(), owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return true, err
}

// Finished reports whether a pod has succeeded or failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Evict names the pod by UID too: a stale list must not hit its namesake on another node.
func Evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	return client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
}
