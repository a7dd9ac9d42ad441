package rules

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
)

// Forecasts is what the orchestrator's package says, to `upsim plan` and of a dump, that it would do.
type Forecasts struct {
	// Plan has, for each manifest, its name and the numbers of those that it directly waits for.
	Plan     func(*payload.Release) (names []string, after [][]int)
	Refusals func(version *api.ClusterVersion, operators []*api.ClusterOperator, target string) []string
}

// judgePlan requires that a plan has each task wait for just those that it must.
func (o *orchestrator) judgePlan(release *payload.Release) {
	names, after := o.forecasts.Plan(release)
	// waits has, for each task, all that it waits for in the end.
	waits := make([][]bool, len(o.tasks))
	for i, t := range o.tasks {
		waits[i] = make([]bool, i)
		for _, n := range after[i] {
			waits[i][n-1] = true
			for j, inherited := range waits[n-1] {
				waits[i][j] = waits[i][j] || inherited
			}
		}
		wrong := slices.ContainsFunc(o.tasks[:i], func(earlier *task) bool { return waits[i][earlier.n-1] != t.after(earlier, updating) })
		o.require(!wrong && names[i] == t.Key.Name, t.Key, "has the wrong place in the plan")
	}
}

// judgeProspect requires that the refusal of a release is foretold. That goes by the published conditions alone.
func (o *orchestrator) judgeProspect(target *payload.Release, objections []objection) {
	var operators []*api.ClusterOperator
	for _, name := range slices.Sorted(maps.Keys(o.operators)) {
		operators = append(operators, &api.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: *o.operators[name]})
	}
	refusals := o.forecasts.Refusals(o.version, operators, target.Version)
	refused := slices.ContainsFunc(o.preconditions(o.version, objections, target), func(r risk) bool { return r.blocks || r.reason == overridesSet })
	o.require(len(refusals) > 0 == (refused && target != o.goal.release), versionKey, "the forecast for %s is wrong: %v", target.Version, refusals)
	o.require(len(set(refusals)) == len(refusals), versionKey, "the forecast for %s repeats itself: %v", target.Version, refusals)
}
