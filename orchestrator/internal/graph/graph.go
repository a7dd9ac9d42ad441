// Package graph orders a release's manifests into nodes that may run side by
// side. Each manifest is one task, and a node runs its tasks one after another.
//
// In every mode a Job is a node of its own, after all earlier tasks and before
// all later ones. The tasks between Jobs are cut into runs of neighbours with
// the same level and component. The modes differ in how runs wait for each other.
package graph

import (
	"math/rand/v2"
	"slices"

	"github.com/upsim/upsim/orchestrator/payload"
)

// Node is a series of tasks. A graph lists each node after those it waits for.
type Node struct {
	// Tasks are indexes into the release's manifests.
	Tasks []int
	// After holds the indexes of the nodes that must finish first.
	After []int
}

// A run is the tasks of one node, and a stage the runs that may go at once.
type (
	run   = []int
	stage = []run
)

// Updating makes each level wait for the one before. The components of a level
// run side by side, and neighbouring levels of one component each are one node.
func Updating(manifests []*payload.Manifest) []Node {
	return build(manifests, func(runs []run) (stages []stage) {
		sameLevel := func(a, b run) bool { return inOneLevel(manifests[a[0]], manifests[b[0]]) }
		for _, level := range split(runs, sameLevel) {
			if last := len(stages) - 1; last >= 0 && len(level) == 1 && len(stages[last]) == 1 {
				stages[last][0] = append(stages[last][0], level[0]...)
			} else {
				stages = append(stages, level)
			}
		}
		return stages
	})
}

// Initializing lets all runs go at once.
func Initializing(manifests []*payload.Manifest) []Node {
	return build(manifests, func(runs []run) []stage { return []stage{runs} })
}

// rotations is how many attempts share one shuffle.
const rotations = 8

// Reconciling is [Initializing] in an order that changes with each attempt, so
// that a few workers reach every run even if some always hang.
func Reconciling(manifests []*payload.Manifest, attempt int) []Node {
	// As in the real operator, the attempt alone decides, whatever the run's seed.
	var random rand.PCG
	random.Seed(uint64(attempt/rotations), 0)
	step := attempt % rotations
	return build(manifests, func(runs []run) []stage {
		for i := range runs {
			j := random.Uint64() % uint64(i+1)
			runs[i], runs[j] = runs[j], runs[i]
		}
		shift := step * len(runs) / rotations
		if len(runs) < rotations {
			shift = step % len(runs)
		}
		return []stage{slices.Concat(runs[shift:], runs[:shift])}
	})
}

// build has arrange order the runs of each stretch between Jobs, and makes
// every stage wait for the one before.
func build(manifests []*payload.Manifest, arrange func([]run) []stage) (nodes []Node) {
	tasks := make([]int, len(manifests))
	for i := range tasks {
		tasks[i] = i
	}
	noJob := func(a, b int) bool { return !isJob(manifests[a]) && !isJob(manifests[b]) }
	sameRun := func(a, b int) bool {
		return inOneLevel(manifests[a], manifests[b]) && manifests[a].Component == manifests[b].Component
	}
	var previous []int
	for _, stretch := range split(tasks, noJob) {
		for _, stage := range arrange(split(stretch, sameRun)) {
			var current []int
			for _, run := range stage {
				current = append(current, len(nodes))
				nodes = append(nodes, Node{Tasks: run, After: slices.Clip(previous)})
			}
			previous = current
		}
	}
	return nodes
}

func isJob(m *payload.Manifest) bool { return m.Key.Group == "batch" && m.Key.Kind == "Job" }

// inOneLevel is false for a manifest with no level, which is a level of its own.
func inOneLevel(a, b *payload.Manifest) bool { return a.Level != "" && a.Level == b.Level }

// split cuts items between each pair of neighbours that are not together.
func split[T any](items []T, together func(a, b T) bool) (groups [][]T) {
	start := 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || !together(items[end-1], items[end]) {
			groups = append(groups, items[start:end:end])
			start = end
		}
	}
	return groups
}
