package runner

import (
	"strconv"

	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/scenarios/internal/format"
)

func (r *run) backendName() string {
	if r.options.Backend == nil {
		return "memory"
	}
	return r.options.Backend.Name()
}

func (r *run) replayCommand() string {
	argument := format.SourceOf(r.scenario).Argument()
	if argument == "" || r.served() || len(r.controllers)+len(r.options.Guests) > 0 {
		return ""
	}
	words := []string{"upsim", "run", argument}
	flag := func(name string, values ...string) {
		for _, value := range values {
			words = append(words, name, value)
		}
	}
	if r.options.Variant != "" {
		flag("--variant", r.options.Variant)
	}
	flag("--seed", strconv.FormatUint(r.scenario.Seed, 10))
	flag("--defect", r.options.Defects...)
	flag("--allow", r.options.Allow...)
	if r.options.Strict {
		words = append(words, "--strict")
	}
	if r.options.Backend != nil {
		flag("--backend", r.backendName())
	}
	return shell.Join(words...)
}
