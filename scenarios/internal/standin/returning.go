package standin

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/internal/lookalike"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/sim"
)

var modelledOwners = []schema.GroupKind{
	kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind, kube.DaemonSets.GroupKind, kube.Jobs.GroupKind, kube.Nodes.GroupKind,
	lookalike.ReplicationControllers,
}

// Guard reports whether a pod is one that OpenShift keeps beside a static pod,
// to give that a disruption budget.
func Guard(pod *corev1.Pod) bool {
	return len(pod.OwnerReferences) == 0 && pod.Labels["app"] == "guard"
}

// UnknownOwner returns a pod's owner if that is of a kind that is not simulated.
func UnknownOwner(pod *corev1.Pod) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil && len(pod.OwnerReferences) > 0 {
		owner = &pod.OwnerReferences[0]
	}
	if owner == nil || slices.Contains(modelledOwners, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()) {
		return nil
	}
	return owner
}

// returns puts back the pods whose owners are not simulated.
type returns struct {
	Loop
	cluster   admin.Cluster
	successor func(node string) string
	way       func(*corev1.Pod) Way
	away      []*corev1.Pod
}

// Way is how a pod comes back.
type Way int

const (
	// ToItsNode is once that is schedulable.
	ToItsNode Way = iota
	// Anywhere is at once, and where the scheduler puts it.
	Anywhere
	// Never is for one that its operator has replaced already.
	Never
)

// ReturnPods makes guards, and the pods of unknown owners, come back to their
// node once it is schedulable. Successor names the node that replaced another.
func ReturnPods(kernel *sim.Kernel, cluster admin.Cluster, successor func(node string) string, way func(*corev1.Pod) Way) {
	r := &returns{cluster: cluster, successor: successor, way: way}
	r.Loop = Loop{Actor: NewActor(kernel, "pod-owners"), Sync: r.sync}
	kube.Pods.Watch(cluster.View(), func(old, pod *corev1.Pod) {
		if pod == nil && !hadEnded(old) && !kube.MirrorPod(old) && (Guard(old) || UnknownOwner(old) != nil) && way(old) != Never {
			r.away = append(r.away, old)
			r.Wake()
		}
	})
	cluster.View().Watch(kube.Nodes.GroupKind, func(kube.Change) {
		if len(r.away) > 0 {
			r.Wake()
		}
	})
}

// hadEnded reports whether a pod was over before it was deleted. A kubelet may also mark one as finished that it stops.
func hadEnded(pod *corev1.Pod) bool {
	return kube.PodFinished(pod) && (pod.DeletionTimestamp == nil || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways)
}

// Like returns a pod to create in the place of another.
func Like(pod *corev1.Pod) *corev1.Pod {
	again := &corev1.Pod{TypeMeta: pod.TypeMeta, Spec: *pod.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
	}}
	// Admission fills these in again, and refuses a pod that brings its own.
	again.Spec.NodeName, again.Spec.Priority, again.Spec.PreemptionPolicy, again.Spec.EphemeralContainers = "", nil, nil, nil
	return again
}

func (r *returns) sync() (failure error) {
	r.away = slices.DeleteFunc(r.away, func(pod *corev1.Pod) bool {
		home := pod.Spec.NodeName
		if r.way(pod) == Anywhere {
			home = ""
		}
		for home != "" && kube.Nodes.Get(r.cluster.View(), "", home) == nil {
			home = r.successor(home)
		}
		if node := kube.Nodes.Get(r.cluster.View(), "", home); node != nil && (node.Spec.Unschedulable || karpenter.Leaving(node) || !kube.NodeReady(node)) {
			return false
		}
		again := Like(pod)
		again.Spec.NodeName = home
		if _, err := admin.Send(r.cluster, kube.Create, again, "assumed to be put back by its owner"); admin.Transient(err) {
			failure = err
			return false
		}
		return true
	})
	return failure
}
