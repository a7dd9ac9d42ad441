package generate

import (
	"cmp"
	"slices"

	"pgregory.net/rapid"

	"github.com/upsim/upsim/scenarios"
)

// Scenario draws a whole scenario.
func Scenario(t *rapid.T, controllers ...scenarios.Controller) *scenarios.Scenario {
	s := source{t, readers(controllers)}
	p := &plot{source: s, topology: s.topology()}
	write, plain := written, s.rarely(3)
	if plain {
		write = writtenPlain
	}
	p.workloads, p.chain = s.workloads(p.topology), s.releases(plain)
	p.draw()

	scenario := &scenarios.Scenario{
		Name: "generated", Seed: s.seed(), Cluster: p.topology.Cluster, Releases: append(write(p.chain, s.commonFiles()), p.illegal...),
		Steps: p.steps, Floors: map[string]int{"*": 0},
	}
	for _, w := range p.workloads {
		scenario.Cluster.Objects = append(scenario.Cluster.Objects, w.objects...)
		if w.floor > 0 && !slices.Contains(p.unpromised, w.name) {
			scenario.Floors[w.subject()] = w.floor
		}
	}
	return scenario
}

// Variation draws a resolved scenario again with another seed, other timings,
// and faults that may delay its update but stop no running pod.
func Variation(t *rapid.T, base *scenarios.Scenario, controllers ...scenarios.Controller) *scenarios.Scenario {
	s := source{t, readers(controllers)}
	varied := *base
	varied.Seed = s.seed()
	own, drawn := base.Cluster.Timings, s.timings()
	if base.Updater.Via != "" && base.Updater.Via != scenarios.ViaOpenShift {
		// Slower pods could rightly outlast the tool's timeout.
		drawn, varied.Cluster.RetryAfterFaults = scenarios.Timings{Reboot: drawn.Reboot}, true
	}
	if !slices.Contains([]scenarios.NodeUpdate{"", scenarios.RebootNodes, scenarios.ReplaceNodes, scenarios.LeaveNodes}, base.Cluster.Nodes) {
		varied.Cluster.RetryAfterFaults = true
	}
	varied.Cluster.Timings = scenarios.Timings{
		PodStart: cmp.Or(own.PodStart, drawn.PodStart), PodStop: cmp.Or(own.PodStop, drawn.PodStop), JobRun: own.JobRun,
		VolumeAttach: cmp.Or(own.VolumeAttach, drawn.VolumeAttach), Reboot: cmp.Or(own.Reboot, drawn.Reboot),
		OperatorRollout: cmp.Or(own.OperatorRollout, drawn.OperatorRollout),
	}
	// Faults come after the scenario's own steps, whose order and timing they leave alone.
	varied.Steps = slices.Clone(base.Steps)
	for range pick(s, 0, 1, 2, 3) {
		varied.Steps = append(varied.Steps, s.later(scenarios.Step{Fault: s.harmlessFault(pick(s, harmless...))}))
	}
	return &varied
}

func (s source) seed() uint64 {
	seed := uint64(0)
	for range 16 {
		if seed *= 2; s.half() {
			seed++
		}
	}
	return seed + 1
}
