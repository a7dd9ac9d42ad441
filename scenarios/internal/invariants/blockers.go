package invariants

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
)

// returns is how many pods of one workload beyond its replicas a drain must
// have evicted for them to be coming back.
const returns = 2

// Blocker is a pod that holds up a drain.
type Blocker struct {
	Eviction
	// Returned is how often its workload was evicted from the node, if it keeps coming back.
	Returned int
}

// Blockers finds the pods that hold up drains now, by node.
func (mon *Monitor) Blockers() (found []Blocker) {
	for _, node := range kube.Nodes.List(mon.View, "") {
		state := mon.Nodes.byName[node.Name]
		if state == nil || !Vacating(node) || mon.Abandoned != nil && mon.Abandoned(node.Name) {
			continue
		}
		granted, latest := map[*Workload]int{}, []Eviction{}
		for _, attempt := range state.Evictions {
			e := *attempt
			w, accepted := mon.Workloads.Of(e.Pod), mon.Event(e.Last).Code < 400
			if w != nil && accepted {
				if granted[w]++; granted[w] == w.Replicas+returns {
					latest = append(latest, e)
				}
			}
			pod := kube.Pods.Get(mon.View, e.Pod.Namespace, e.Pod.Name)
			if pod != nil && pod.UID == e.Pod.UID && (pod.DeletionTimestamp == nil && !accepted || pod.DeletionTimestamp != nil && mon.overdue(pod, e)) {
				e.Pod = pod
				found = append(found, Blocker{Eviction: e})
			}
		}
		for _, e := range latest {
			found = append(found, Blocker{e, granted[mon.Workloads.Of(e.Pod)]})
		}
	}
	return found
}

// overdue reports whether a pod has been terminating for far longer than a drain waits.
func (mon *Monitor) overdue(pod *corev1.Pod, e Eviction) bool {
	return mon.Now()-mon.Event(e.First).At > LongAgo && (len(pod.Finalizers) > 0 || mon.Event(e.Last).Code < 400 || mon.Kernel.Now().After(pod.DeletionTimestamp.Time))
}

// LongAgo is well past every pause between retries.
const LongAgo = 20 * time.Minute
