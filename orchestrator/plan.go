package orchestrator

import (
	"cmp"

	"github.com/upsim/upsim/orchestrator/internal/graph"
	"github.com/upsim/upsim/orchestrator/payload"
)

// Task is the applying of one manifest in an update.
type Task struct {
	// N counts from 1, in load order.
	N int `json:"n"`
	// File holds the manifest.
	File string `json:"file"`
	// Group is the object's API group, which is empty for the core group.
	Group string `json:"group"`
	// Kind is the object's kind.
	Kind string `json:"kind"`
	// Namespace is as the file gives it, even for a kind that has none.
	Namespace string `json:"namespace"`
	// Name is the object's name.
	Name string `json:"name"`
	// After holds the N of each task that this one directly waits for.
	After []int `json:"after"`
}

// Plan returns the tasks of an update to a release, and what each waits for.
func Plan(release *payload.Release) []Task {
	tasks := make([]Task, len(release.Manifests))
	nodes := graph.Updating(release.Manifests)
	for _, node := range nodes {
		after := []int{}
		for _, earlier := range node.After {
			after = append(after, nodes[earlier].Tasks[len(nodes[earlier].Tasks)-1]+1)
		}
		for _, i := range node.Tasks {
			m := release.Manifests[i]
			tasks[i] = Task{
				N: i + 1, File: m.File, After: after,
				Group: m.Key.Group, Kind: m.Key.Kind, Namespace: cmp.Or(m.Key.Namespace, m.IgnoredNamespace), Name: m.Key.Name,
			}
			after = []int{i + 1}
		}
	}
	return tasks
}
