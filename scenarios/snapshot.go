package scenarios

import (
	"cmp"
	"fmt"
	"time"

	"github.com/blang/semver/v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/openshift"
)

// startDate is just after the snapshot was taken, so that nothing in it lies
// in the future. It is zero if there is none.
func (in *input) startDate() time.Time {
	var latest time.Time
	see := func(at metav1.Time) {
		if at.After(latest) {
			latest = at.Time
		}
	}
	if in.snapshot == nil {
		return latest
	}
	for _, object := range in.snapshot.Objects {
		see(object.GetCreationTimestamp())
		if pod, ok := object.(*corev1.Pod); ok {
			for _, condition := range pod.Status.Conditions {
				see(condition.LastTransitionTime)
			}
		}
	}
	if latest.IsZero() {
		return latest
	}
	return latest.UTC().Truncate(time.Second).Add(time.Second)
}

func (r *run) importSnapshot() error {
	for _, note := range r.input.snapshot.Notes {
		r.warn(note.Kind, note.Subject, note.Message)
	}
	for _, object := range r.input.snapshot.Objects {
		// Other runs share the object. The server never writes to what it is sent.
		if _, err := openshift.Send(r.cluster, kube.Restore, object, ""); err != nil {
			return fmt.Errorf("%s: %s cannot be imported: %w", r.scenario.Cluster.Snapshot, kube.KeyOf(object), err)
		}
	}
	r.keepBrokenPodsBroken()
	r.repeatAdmission()
	r.assessProspects()
	return nil
}

// template identifies the pods that are made alike.
type template struct{ namespace, owner, revision string }

func templateOf(pod *corev1.Pod) template {
	if owner := cmp.Or(metav1.GetControllerOfNoCopy(pod), openshift.UnknownOwner(pod)); owner != nil {
		return template{pod.Namespace, string(owner.UID), pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	}
	return template{namespace: pod.Namespace, owner: pod.Name}
}

// keepBrokenPodsBroken takes a template all of whose pods fail to be at fault,
// so that its replacements fail in the same way.
func (r *run) keepBrokenPodsBroken() {
	broken, works := map[template]cluster.PodEffect{}, map[template]bool{}
	for _, pod := range kube.Pods.List(r.view, "") {
		node := kube.Nodes.Get(r.view, "", pod.Spec.NodeName)
		switch {
		case kube.PodReady(pod):
			works[templateOf(pod)] = true
			delete(broken, templateOf(pod))
		case node != nil && kube.NodeReady(node) && !kube.PodFinished(pod) && pod.DeletionTimestamp == nil && !works[templateOf(pod)]:
			broken[templateOf(pod)] = ailmentOf(pod)
		}
	}
	if len(broken) == 0 {
		return
	}
	for _, effect := range []cluster.PodEffect{cluster.PodCannotPull, cluster.PodCrashes, cluster.PodNeverReady} {
		r.cluster.InjectPodFault(cluster.PodFault{Effect: effect, Matches: func(pod *corev1.Pod) bool {
			ailment, ails := broken[templateOf(pod)]
			return ails && ailment == effect
		}})
	}
}

func ailmentOf(pod *corev1.Pod) cluster.PodEffect {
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

// assessProspects says which updates the snapshot's ClusterVersion would accept.
func (r *run) assessProspects() {
	version := r.clusterVersion()
	r.result.From = version.Status.Desired.Version
	current, err := semver.Parse(version.Status.Desired.Version)
	if err != nil {
		return
	}
	var operators []*api.ClusterOperator
	for _, object := range r.view.List(api.ClusterOperatorKind.GroupKind(), "") {
		// What a malformed object has of the right type is all there is to go by.
		operator, _ := convert.From[api.ClusterOperator](object.(*unstructured.Unstructured))
		operators = append(operators, operator)
	}
	for _, prospect := range []Prospect{
		{Update: "patch", Version: fmt.Sprintf("%d.%d.%d", current.Major, current.Minor, current.Patch+1)},
		{Update: "minor", Version: fmt.Sprintf("%d.%d.0", current.Major, current.Minor+1)},
	} {
		prospect.HeldBy = orchestrator.Refusals(version, operators, prospect.Version)
		prospect.Accepted = len(prospect.HeldBy) == 0
		r.result.Prospects = append(r.result.Prospects, prospect)
	}
	r.warn(assumedWarning, versionSubject, "workloads that operators manage are drained, but not rolled to new versions")
}
