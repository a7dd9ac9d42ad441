package advice

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// ForRollout says why a rollout does not finish.
func ForRollout(mon *invariants.Monitor, w *invariants.Workload) invariants.Finding {
	a := mon.Workloads.Diagnose(w)
	f := invariants.Finding{
		Subject: w.Subject, Advice: ForPod(a), Causes: append(mon.CausesOf(w.Losses), append(a.Causes, w.Changed)...),
		Message: invariants.Joined("; ", "its rollout cannot finish: "+invariants.Unfinished(w), a.Words),
	}
	if w.Changed != 0 {
		f.Since = new(mon.Event(w.Changed).At)
	}
	switch object := w.Object.(type) {
	case *appsv1.Deployment:
		surging := a.Pod != nil && w.Whole() && object.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
		switch {
		case surging && strings.Contains(a.Detail, "Multi-Attach"):
			f.Advice = "The old pod holds a ReadWriteOnce volume and waits for the new one, which waits for the volume. " +
				"Use the Recreate strategy, at the price of a short outage, or a ReadWriteMany volume."
			f.Edits = Patching(w.Key, `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
		case surging && a.Pod.Spec.NodeName == "" && crowdedOut(a.Detail):
			f.Advice = "The rollout adds a pod before it removes one, and the old pods leave that no node. Set maxUnavailable to 1, or add a node."
			f.Edits = Patching(w.Key, `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}`)
		}
	case *appsv1.StatefulSet:
		if a.Pod != nil && heldByOldPod(object, a.Pod) {
			f.Message += "; that pod is of an earlier revision, and the controller waits for it to be ready before replacing it"
			f.Advice = fmt.Sprintf("Delete pod %s by hand. With podManagementPolicy Parallel the controller would replace it unaided.", a.Pod.Name)
		}
	}
	if a.Pod != nil && a.Pod.Spec.NodeName != "" {
		if node := kube.Nodes.Get(mon.View, "", a.Pod.Spec.NodeName); node != nil && !kube.NodeReady(node) {
			f.Node, f.Advice = node.Name, "Repair "+node.Name+", or remove it from the cluster."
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
