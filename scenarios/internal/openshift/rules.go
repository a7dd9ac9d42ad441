package openshift

import (
	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants/rules"
	"github.com/upsim/upsim/scenarios/internal/update"
)

// rulesFor reports whether an actor is held to its rules. A defect is a known breach of them.
func rulesFor(env *update.Env, actor string) (in rules.Input, checked bool) {
	return rules.Input{
		Kernel: env.Kernel, View: env.Cluster.View(), Observe: env.Cluster.Observe, Follow: env.Follow, Faults: env.Faults, Actor: actor,
	}, env.Scenario.Cluster.CheckRules && len(env.Scenario.Defects) == 0
}

var forecasts = rules.Forecasts{Refusals: orchestrator.Refusals, Plan: func(release *payload.Release) (names []string, after [][]int) {
	for _, task := range orchestrator.Plan(release) {
		names, after = append(names, task.Name), append(after, task.After)
	}
	return names, after
}}
