package scenarios

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/openshift"
)

// startGuests starts the user's controllers, and the daemon through which they
// or an outside program update nodes.
func (r *run) startGuests() {
	if len(r.guests) == 0 && !r.served() {
		return
	}
	r.agent = openshift.StartAgent(r.kernel, r.pools, r.machines.Reboot)
	r.startControllers(false)
	// Other people's code does not say when a drain is over, so look when it moves on.
	kube.Nodes.Watch(r.view, func(old, node *corev1.Node) {
		movedOn := node == nil || !node.Spec.Unschedulable || metav1.HasAnnotation(node.ObjectMeta, RebootAnnotation)
		if old != nil && old.Spec.Unschedulable && movedOn && !slices.ContainsFunc(kube.PodsOn(r.view, old.Name), drainable) {
			r.machines.drained[old.Name] = true
		}
	})
}

func drainable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return !kube.MirrorPod(pod) && !kube.PodFinished(pod) && (owner == nil || owner.Kind != kube.DaemonSets.Kind)
}

// poolsReplaced reports whether it is not our node pools that update nodes.
func (r *run) poolsReplaced() bool { return r.served() || r.inPlaceOf(poolsActor) != poolsActor }
