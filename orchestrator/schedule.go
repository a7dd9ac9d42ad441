package orchestrator

import (
	"slices"

	"github.com/upsim/upsim/orchestrator/internal/graph"
)

// schedule is a task graph in the form in which a pass runs it.
type schedule struct {
	mode    mode
	attempt int
	nodes   []node
}

type node struct {
	// tasks is empty for a node that joins two sets of parallel nodes, which then
	// need one edge each instead of one for each pair.
	tasks []int
	// before counts the nodes that it waits for, and next lists those that wait for it.
	before int
	next   []int
}

func (w *work) currentSchedule(keepsOrder func(updating bool) bool) *schedule {
	if s := w.schedule; s != nil && s.mode == w.mode && (w.mode != reconciling || s.attempt == w.attempt) {
		return s
	}
	w.schedule = &schedule{mode: w.mode, attempt: w.attempt}
	switch manifests := w.release.Manifests; {
	case keepsOrder(w.mode == updating):
		w.schedule.fill(graph.Updating(manifests))
	case w.mode == reconciling:
		w.schedule.fill(graph.Reconciling(manifests, w.attempt))
	default:
		w.schedule.fill(graph.Initializing(manifests))
	}
	return w.schedule
}

func (s *schedule) fill(nodes []graph.Node) {
	placed := make([]int, len(nodes))
	var after []int
	for i, n := range nodes {
		if i == 0 || !slices.Equal(n.After, nodes[i-1].After) {
			after = nil
			for _, earlier := range n.After {
				after = append(after, placed[earlier])
			}
			if len(after) > 1 && i+1 < len(nodes) && slices.Equal(n.After, nodes[i+1].After) {
				after = []int{s.add(nil, after)}
			}
		}
		placed[i] = s.add(n.Tasks, after)
	}
}

func (s *schedule) add(tasks, after []int) int {
	for _, earlier := range after {
		s.nodes[earlier].next = append(s.nodes[earlier].next, len(s.nodes))
	}
	s.nodes = append(s.nodes, node{tasks: tasks, before: len(after)})
	return len(s.nodes) - 1
}
