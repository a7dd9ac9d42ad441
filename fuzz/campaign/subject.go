package campaign

import (
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/fuzz/internal/generate"
	"github.com/upsim/upsim/scenarios"
)

// recipe is all that decides the scenario of each run. Workers are sent it.
type recipe struct {
	Seed uint64
	// Base is the file of the scenario to vary, if there is one.
	Base           []byte
	Defects, Allow []string
	// Guests are those that are programs.
	Guests []scenarios.Guest
}

// subject makes the scenarios of a recipe.
type subject struct {
	recipe
	base      *scenarios.Scenario
	generator *rapid.Generator[*scenarios.Scenario]
	// others are the generators of other updates than OpenShift's.
	others []*rapid.Generator[*scenarios.Scenario]
}

func newSubject(r recipe, options scenarios.Options) (s *subject, err error) {
	// Faults are aimed at guests as at controllers, by name.
	controllers := slices.Clone(options.Controllers)
	for _, guest := range r.withGuests(options).Guests {
		controllers = append(controllers, scenarios.Controller{Name: guest.Name})
	}
	s = &subject{recipe: r, generator: fuzz.Scenarios(controllers...)}
	// Defects and users' controllers are aimed at OpenShift's way of updating.
	if r.Base == nil && len(r.Defects)+len(controllers) == 0 {
		s.others = append(s.others, rapid.Custom(func(t *rapid.T) *scenarios.Scenario { return generate.NodeUpgrade(t, generate.Strategies...) }))
		if options.Updaters != nil {
			s.others = append(s.others, rapid.Custom(generate.ToolUpgrade))
		}
	}
	if r.Base != nil {
		if s.base, err = scenarios.Parse("scenario", r.Base); err != nil {
			return nil, err
		}
		s.generator = fuzz.Variations(s.base, controllers...)
	}
	return s, nil
}

// scenario is that of a run. It carries its seed, defects and allowances.
func (s *subject) scenario(run int) (*scenarios.Scenario, error) {
	generator, seed := s.generator, mix(mix(s.Seed)+uint64(run))
	// Each of the others gets one run in eight.
	if share := int(mix(seed) % 8); share < len(s.others) {
		generator = s.others[share]
	}
	scenario, err := example(generator, int(seed))
	if err != nil {
		return nil, fmt.Errorf("run %d of seed %d: %w", run, s.Seed, err)
	}
	scenario.Defects = sortedSet(scenario.Defects, s.Defects)
	scenario.Allow = slices.Concat(scenario.Allow, s.Allow)
	return scenario, nil
}

// example is rapid's Example, except that a panic is an error. rapid would draw
// again, and so hide all the scenarios that a broken generator cannot make.
func example[V any](generator *rapid.Generator[V], seed int) (value V, err error) {
	note := func(panicked any) {
		if panicked != nil && err == nil {
			err = fmt.Errorf("the generator panicked: %v", panicked)
		}
	}
	defer func() { note(recover()) }()
	value = rapid.Custom(func(t *rapid.T) V {
		defer func() { note(recover()) }()
		return generator.Draw(t, "")
	}).Example(seed)
	return value, err
}

// mix is a step of SplitMix64, so that near seeds and runs share nothing.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// withGuests gives options the recipe's programs, which a worker process does not otherwise know.
func (r recipe) withGuests(options scenarios.Options) scenarios.Options {
	options.Guests = slices.Concat(r.Guests, slices.DeleteFunc(slices.Clone(options.Guests), func(guest scenarios.Guest) bool { return guest.Func == nil }))
	return options
}
