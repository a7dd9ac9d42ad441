package fuzz

import (
	"pgregory.net/rapid"

	"github.com/upsim/upsim/fuzz/internal/generate"
	"github.com/upsim/upsim/scenarios"
)

// Scenarios generates a cluster, workloads, a chain of releases, faults and an
// administrator's steps. Each scenario uses a random subset of the features.
// Its faults heal and its holds are lifted, so it must end as Completed, and it
// promises availability only for workloads that nothing may rightly take down.
// Half of the faults that strike one component are aimed at the given controllers.
func Scenarios(controllers ...scenarios.Controller) *rapid.Generator[*scenarios.Scenario] {
	return rapid.Custom(func(t *rapid.T) *scenarios.Scenario { return generate.Scenario(t, controllers...) })
}

// Variations generates the given scenario, or one of its variants, with another
// seed, other timings, and faults that may delay an update but stop no running pod.
// It aims at the given controllers as [Scenarios] does.
func Variations(base *scenarios.Scenario, controllers ...scenarios.Controller) *rapid.Generator[*scenarios.Scenario] {
	return rapid.Custom(func(t *rapid.T) *scenarios.Scenario {
		// A scenario resolves each of its own variants.
		resolved, _ := base.Resolve(rapid.SampledFrom(base.VariantNames()).Draw(t, "variant"))
		return generate.Variation(t, resolved, controllers...)
	})
}
