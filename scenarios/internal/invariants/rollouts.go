package invariants

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
)

// unfinished says how far a workload's rollout is, or nothing if its controller
// has done all that it will do by itself.
func unfinished(w *workload) string {
	updated, owed := w.replicas, w.replicas
	switch object := w.object.(type) {
	case *appsv1.Deployment:
		if object.Spec.Paused {
			return ""
		}
		updated = int(object.Status.UpdatedReplicas)
	case *appsv1.StatefulSet:
		updated = int(object.Status.UpdatedReplicas)
		if strategy := object.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			owed = 0
		} else if strategy.RollingUpdate != nil {
			owed -= int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
		}
	case *appsv1.DaemonSet:
		updated, owed = int(object.Status.UpdatedNumberScheduled), int(object.Status.DesiredNumberScheduled)
		if object.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			owed = 0
		}
	}
	if w.retired || w.object == nil || updated >= owed && w.whole() && w.serving == len(w.pods) {
		return ""
	}
	return fmt.Sprintf("it wants %s, and has %d new and %d old, of which %d ready", counted(w.replicas, "pod"), updated, max(len(w.pods)-updated, 0), w.serving)
}

// diagnoseRollout says why a rollout does not finish.
func (p *Panel) diagnoseRollout(w *workload) finding {
	a := p.census.ailmentOf(w)
	f := finding{
		subject: w.subject, advice: a.advice(), causes: append(p.story(w.losses), append(a.causes, w.changed)...),
		message: joined("; ", "its rollout cannot finish: "+unfinished(w), a.words),
	}
	if w.changed != 0 {
		f.since = new(p.event(w.changed).At)
	}
	switch object := w.object.(type) {
	case *appsv1.Deployment:
		surging := a.pod != nil && w.whole() && object.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
		switch {
		case surging && strings.Contains(a.detail, "Multi-Attach"):
			f.advice = "The old pod holds a ReadWriteOnce volume and waits for the new one, which waits for the volume. " +
				"Use the Recreate strategy, at the price of a short outage, or a ReadWriteMany volume."
			f.edits = patching(w.key, `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
		case surging && a.pod.Spec.NodeName == "" && crowdedOut(a.detail):
			f.advice = "The rollout adds a pod before it removes one, and the old pods leave that no node. Set maxUnavailable to 1, or add a node."
			f.edits = patching(w.key, `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}`)
		}
	case *appsv1.StatefulSet:
		if a.pod != nil && heldByOldPod(object, a.pod) {
			f.message += "; that pod is of an earlier revision, and the controller waits for it to be ready before replacing it"
			f.advice = fmt.Sprintf("Delete pod %s by hand. With podManagementPolicy Parallel the controller would replace it unaided.", a.pod.Name)
		}
	}
	if a.pod != nil && a.pod.Spec.NodeName != "" {
		if node := kube.Nodes.Get(p.in.View, "", a.pod.Spec.NodeName); node != nil && !kube.NodeReady(node) {
			f.node, f.advice = node.Name, "Repair "+node.Name+", or remove it from the cluster."
		}
	}
	return f
}

// crowdedOut reports whether the scheduler blames something that an old pod's leaving would cure.
func crowdedOut(said string) bool {
	return slices.ContainsFunc([]string{"anti-affinity", "Insufficient", "free ports", "Too many pods", "topology spread", "ReadWriteOncePod"},
		func(reason string) bool { return strings.Contains(said, reason) })
}

func heldByOldPod(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	return set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && pod.Spec.NodeName != "" &&
		set.Status.UpdateRevision != "" && pod.Labels[appsv1.ControllerRevisionHashLabelKey] != set.Status.UpdateRevision
}
