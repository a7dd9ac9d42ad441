package scenarios

import (
	"embed"

	"github.com/upsim/upsim/scenarios/internal/format"
)

//go:embed library/*.yaml
var library embed.FS

// Library returns the built-in scenarios, by name. Each replays a public bug
// report, and has the variants as-reported and fixed. They are the caller's own
// to change.
func Library() []*Scenario { return format.Library(library) }

// Builtin returns the scenario of that name from the [Library].
func Builtin(name string) (*Scenario, error) { return format.Builtin(library, name) }
