package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit"
)

// taintSet is shared by the nodes that have the same taints, as most of a pool
// does during an update, so that a pod is held against them once. Nil has none.
type taintSet struct {
	taints []corev1.Taint
	// counts are those of the pod that was last asked about.
	pod    *corev1.Pod
	counts taintCounts
}

// taintCounts has the taints that forbid a node, and those that only advise against it.
type taintCounts struct{ forbidding, advisory int64 }

func (c *cache) taintSet(taints []corev1.Taint) *taintSet {
	if len(taints) == 0 {
		return nil
	}
	id := make([]byte, 0, 128)
	for _, taint := range taints {
		id = appendWords(id, taint.Key, taint.Value, string(taint.Effect))
	}
	set := c.taintSets[string(id)]
	if set == nil {
		set = &taintSet{taints: taints}
		c.taintSets[string(id)] = set
	}
	return set
}

func (s *taintSet) untolerated(pod *corev1.Pod) taintCounts {
	if s == nil {
		return taintCounts{}
	}
	if s.pod != pod {
		s.count(pod)
	}
	return s.counts
}

func (s *taintSet) count(pod *corev1.Pod) {
	s.pod, s.counts = pod, taintCounts{}
	for i := range s.taints {
		switch taint := &s.taints[i]; {
		case nodekit.Toleration(pod.Spec.Tolerations, taint) != nil:
		case taint.Effect == corev1.TaintEffectPreferNoSchedule:
			s.counts.advisory++
		default:
			s.counts.forbidding++
		}
	}
}
