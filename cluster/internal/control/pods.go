package control

import (
	"cmp"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// NewPod returns a nameless pod of a workload. It shares the template's slices
// and maps, so they must be replaced, not changed.
func NewPod(owner kube.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kube.Pods.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", OwnerReferences: ControlledBy(owner),
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
		},
		Spec: template.Spec,
	}
}

// GenerateName makes a name as the server would. A controller that picks the
// name itself can find out whether a create that reported an error took effect.
func (e *Env) GenerateName(prefix string) string {
	const alphabet, longestPrefix = "bcdfghjklmnpqrstvwxz2456789", 58
	var suffix [5]byte
	random := e.Rand()
	for i := range suffix {
		suffix[i] = alphabet[random.IntN(len(alphabet))]
	}
	return prefix[:min(len(prefix), longestPrefix)] + string(suffix[:])
}

// CreatePod creates a workload's pod, and reports a refusal as FailedCreate.
func (e *Env) CreatePod(owner kube.Object, pod *corev1.Pod, note string) error {
	if pod.Name == "" {
		pod.Name = e.GenerateName(pod.GenerateName)
	}
	_, err := Send(e, kube.Create, pod, note)
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		e.Event(owner, "FailedCreate", "Error creating: "+err.Error())
	}
	return err
}

// Remove deletes an object in the default way. It is no error if it is gone.
func (e *Env) Remove(object kube.Object, note string) error {
	return IgnoreNotFound(e.Delete(object, metav1.DeleteOptions{}, note))
}

// IgnoreNotFound returns nil for a 404.
func IgnoreNotFound(err error) error {
	if err != nil && apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// StillServing counts the pods that serve both in the view and on the server.
// It is for decisions that give availability away, and cannot be taken back
// when the view turns out to have lagged.
func (e *Env) StillServing(pods []*corev1.Pod) (confirmed, seen int) {
	for _, pod := range pods {
		if !kube.PodServing(pod) {
			continue
		}
		seen++
		if live := kube.Pods.Get(e.Live, pod.Namespace, pod.Name); live == pod || live != nil && live.UID == pod.UID && kube.PodServing(live) {
			confirmed++
		}
	}
	return confirmed, seen
}

// Available reports whether a pod has served for minReadySeconds. If only time
// is lacking, wait is how much.
func (e *Env) Available(pod *corev1.Pod, minReadySeconds int32) (available bool, wait time.Duration) {
	if serving := kube.PodServing(pod); !serving || minReadySeconds == 0 {
		return serving, 0
	}
	wait = max(0, ReadySince(pod).Add(time.Duration(minReadySeconds)*time.Second).Sub(e.Kernel().Now()))
	return wait == 0, wait
}

// ReadySince is when a pod's readiness last changed.
func ReadySince(pod *corev1.Pod) time.Time {
	for i := range pod.Status.Conditions {
		if condition := &pod.Status.Conditions[i]; condition.Type == corev1.PodReady {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// PodActive reports whether a pod is neither terminating nor finished.
func PodActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !kube.PodFinished(pod) }

// PodChanged reports whether an update alters how a controller counts a pod.
func PodChanged(old, updated *corev1.Pod) bool {
	return kube.PodReady(old) != kube.PodReady(updated) ||
		kube.PodFinished(old) != kube.PodFinished(updated) ||
		(old.DeletionTimestamp == nil) != (updated.DeletionTimestamp == nil) ||
		!SameOwners(old.OwnerReferences, updated.OwnerReferences) ||
		!objects.SameLabels(old.Labels, updated.Labels)
}

// OldestFirst orders objects by creation time, then by name.
func OldestFirst[T kube.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// With returns a copy of labels or annotations with more keys and values, given in turn.
func With(base map[string]string, pairs ...string) map[string]string {
	next := make(map[string]string, len(base)+len(pairs)/2)
	maps.Copy(next, base)
	for i := 0; i < len(pairs); i += 2 {
		next[pairs[i]] = pairs[i+1]
	}
	return next
}
