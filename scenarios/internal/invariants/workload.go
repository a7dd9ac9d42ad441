package invariants

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// workload is a Deployment, StatefulSet, DaemonSet or lone ReplicaSet, the pods
// of an owner that is not modelled, or a bare pod.
type workload struct {
	key     sim.Key
	subject string
	// object is the last that was seen of it. It is nil for an owner that is
	// not modelled, and for a bare pod.
	object kube.Object
	// guard is set for a bare pod that is put back when its node is uncordoned.
	guard bool
	// retired is set once it is deleted on purpose.
	retired bool

	// pods are those that are neither terminating nor finished, by name.
	pods              map[string]*corev1.Pod
	replicas, serving int
	// proven is how many of its replicas have served at once.
	proven int
	// old is set if it was there before the update, and atStart is how many served then.
	old, wholeAtStart bool
	atStart           int
	// ailedAtStart is set if it then had a pod that did not serve.
	ailedAtStart bool

	// losses are the pods that stopped serving and have not been made up for.
	losses []loss
	// shortSince is when it was last whole, and newestPod when a pod was last made.
	shortSince, newestPod time.Duration
	// changed is the last write to its spec.
	changed sim.EventID
	// troubles are the events in which its pods were not made, placed or started.
	troubles []sim.EventID

	fewest          int
	down, downSince time.Duration
	isDown, dipped  bool
	waits           []string
	// shortfall is its present spell below its floor.
	shortfall *shortfall
}

// loss is one pod ceasing to serve.
type loss struct {
	how   manner
	pod   *corev1.Pod
	event sim.EventID
	// behind is the cordon, shutdown or failure of the node, if that was why.
	behind sim.EventID
}

// manner is how a pod ceased to serve.
type manner int

const (
	unready manner = iota
	evicted
	drainDeleted
	preempted
	rebooted
	nodeLost
	// rolled is a delete by the workload's own controller.
	rolled
	deleted
)

func (w *workload) bare() bool { return w.key.Kind == kube.Pods.Kind && w.key.Group == "" }

func (w *workload) whole() bool { return w.serving >= w.replicas }

// wanted is how many pods should serve.
func (w *workload) wanted() int {
	switch object := w.object.(type) {
	case *appsv1.Deployment:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.StatefulSet:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.ReplicaSet:
		return int(ptr.Deref(object.Spec.Replicas, 1))
	case *appsv1.DaemonSet:
		// A node that is down drops out of the desired count and keeps its pod.
		desired := int(object.Status.DesiredNumberScheduled)
		return max(desired, min(w.replicas, len(w.pods)))
	}
	return max(w.replicas, len(w.pods))
}

func (w *workload) sortedPods() []*corev1.Pod {
	pods := make([]*corev1.Pod, 0, len(w.pods))
	for _, name := range slices.Sorted(maps.Keys(w.pods)) {
		pods = append(pods, w.pods[name])
	}
	return pods
}

// lostNodes names the nodes of the losses in which a node had a part.
func lostNodes(losses []loss) []string {
	var nodes []string
	for _, l := range losses {
		if l.behind != 0 || l.how == evicted || l.how == preempted {
			nodes = with(nodes, l.pod.Spec.NodeName)
		}
	}
	return nodes
}

// floor returns what the input promised for a workload, if anything.
func (p *Panel) floor(w *workload) (floor int, promised bool) {
	if floor, promised = p.in.Floors[w.subject]; !promised {
		floor, promised = p.in.Floors["*"]
	}
	return floor, promised
}

// unpromised reports whether the input gave a workload a floor of 0.
func (p *Panel) unpromised(w *workload) bool {
	floor, promised := p.floor(w)
	return promised && floor == 0
}

// churning reports whether a workload's pods are still being replaced at the
// end of a run. That is for quiescent to report, or for update-finishes if a
// drain does it: whether it happens to be whole at the last instant is chance.
func (p *Panel) churning(w *workload) bool {
	if w.newestPod <= p.settled.at || p.now()-w.newestPod >= 10*time.Minute {
		return false
	}
	return p.judgedQuiet() || p.outcome == invariant.Stuck &&
		slices.ContainsFunc(p.blockers(), func(b blocker) bool { return b.returned > 0 && p.census.of(b.pod) == w })
}
