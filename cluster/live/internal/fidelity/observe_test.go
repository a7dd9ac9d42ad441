package fidelity

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// recorder keeps a cluster's objects where another goroutine can read them.
type recorder struct {
	mutex   sync.Mutex
	objects map[sim.Key]kube.Object
	// changed is closed at the next change.
	changed chan struct{}
}

func record(view kube.View) *recorder {
	r := &recorder{objects: map[sim.Key]kube.Object{}, changed: make(chan struct{})}
	view.Watch(schema.GroupKind{}, func(change kube.Change) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.objects[kube.KeyOf(change.Latest())] = change.New; change.New == nil {
			delete(r.objects, kube.KeyOf(change.Old))
		}
		close(r.changed)
		r.changed = make(chan struct{})
	})
	return r
}

func (r *recorder) now() (objects []kube.Object, changed <-chan struct{}) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Collect(maps.Values(r.objects)), r.changed
}

func (r *recorder) pods(match func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	objects, _ := r.now()
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok && match(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// observation is what is compared. It names no pod and no node, so it does not
// depend on which of two alike was picked.
type observation struct {
	text string
	// whole is set if every pod is ready and no eviction is refused.
	whole bool
}

func verdictOn(pod *corev1.Pod) string {
	if condition := nodekit.PodCondition(pod, corev1.PodScheduled); condition != nil && pod.Spec.NodeName == "" && condition.Reason == corev1.PodReasonUnschedulable {
		return condition.Message
	}
	return ""
}

func observe(objects []kube.Object, refusals []string, withVerdicts bool) observation {
	lines, whole := slices.Clone(refusals), len(refusals) == 0
	for _, object := range objects {
		var line string
		switch o := object.(type) {
		case *corev1.Pod:
			line, whole = describePod(o, withVerdicts), whole && kube.PodServing(o)
		case *appsv1.Deployment:
			s := o.Status
			line = fmt.Sprintf("Deployment %s: %d behind, %d replicas, %d updated, %d ready, %d available, %d unavailable",
				o.Name, o.Generation-s.ObservedGeneration, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas, s.UnavailableReplicas)
			for _, condition := range s.Conditions {
				if condition.Type == appsv1.DeploymentAvailable {
					line += ", " + condition.Reason
				}
			}
		case *appsv1.StatefulSet:
			s := o.Status
			line = fmt.Sprintf("StatefulSet %s: %d behind, %d replicas, %d updated, %d ready, %d available, one revision: %t",
				o.Name, o.Generation-s.ObservedGeneration, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas, s.CurrentRevision == s.UpdateRevision)
		case *appsv1.DaemonSet:
			s := o.Status
			line = fmt.Sprintf("DaemonSet %s: %d behind, %d desired, %d scheduled, %d misscheduled, %d updated, %d ready, %d unavailable", o.Name, o.Generation-s.ObservedGeneration,
				s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberMisscheduled, s.UpdatedNumberScheduled, s.NumberReady, s.NumberUnavailable)
		case *policyv1.PodDisruptionBudget:
			// The real controller refreshes only one of a pod's budgets, and which is a tie.
			if o.Labels[overlapping] != "" {
				continue
			}
			line = describeBudget(o)
		default:
			continue
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return observation{strings.Join(lines, "\n"), whole}
}

func describePod(pod *corev1.Pod, withVerdict bool) string {
	state := "unplaced"
	switch verdict := verdictOn(pod); {
	case pod.DeletionTimestamp != nil:
		state = "terminating"
	case kube.PodReady(pod):
		state = "ready"
	case pod.Spec.NodeName != "":
		state = "starting"
	case verdict != "" && withVerdict:
		state = verdict
	case verdict != "":
		state = "unschedulable"
	}
	return fmt.Sprintf("Pod of %s, %s: %s", pod.Labels["app"], pod.Spec.Containers[0].Image, state)
}

func describeBudget(budget *policyv1.PodDisruptionBudget) string {
	s := budget.Status
	line := fmt.Sprintf("Budget %s: %d behind, %d expected, %d healthy, %d needed, %d allowed, %d disrupted",
		budget.Name, budget.Generation-s.ObservedGeneration, s.ExpectedPods, s.CurrentHealthy, s.DesiredHealthy, s.DisruptionsAllowed, len(s.DisruptedPods))
	for _, condition := range s.Conditions {
		line += fmt.Sprintf(", %s=%s %s %s", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	return line
}
