// Package updaters lets a run apply releases with Helm and kubectl. It is apart
// from package scenarios, so that a test which uses neither does not link them.
//
//	scenario.Updater = scenarios.Updater{Via: scenarios.ViaHelm, Namespace: "shop"}
//	result, err := scenarios.Run(scenario, scenarios.Options{Updaters: updaters.All()})
package updaters

import (
	"embed"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/helm"
	"github.com/upsim/upsim/scenarios/internal/kubectl"
	"github.com/upsim/upsim/scenarios/internal/kustomize"
)

// All returns the value for the field Updaters of [scenarios.Options].
func All() *scenarios.Updaters {
	return applied.NewTools(func(settings format.Updater) (applied.Tool, error) {
		if settings.Via == format.ViaHelm || settings.Via == format.ViaHelm3 {
			return helm.New(settings)
		}
		return kubectl.New(settings)
	}, kustomize.Build)
}

//go:embed library/*.yaml
var library embed.FS

// Library returns the built-in scenarios that need these updaters, as [scenarios.Library] does the others.
func Library() []*scenarios.Scenario { return format.Library(library) }

// Builtin returns the scenario of that name, from [Library] or from [scenarios.Library].
func Builtin(name string) (*scenarios.Scenario, error) {
	if own, err := format.Builtin(library, name); err == nil {
		return own, nil
	}
	return scenarios.Builtin(name)
}
