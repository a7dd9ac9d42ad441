package scenarios

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/format"
)

//go:embed library/*.yaml
var library embed.FS

// Library returns the built-in scenarios, by name. Each replays a public bug
// report, and has the variants as-reported and fixed. They are the caller's own
// to change.
func Library() []*Scenario {
	files, _ := fs.Glob(library, "library/*.yaml") // fails only on a bad pattern
	all := make([]*Scenario, len(files))
	for i, file := range files {
		var err error
		if all[i], err = Builtin(strings.TrimSuffix(path.Base(file), ".yaml")); err != nil {
			panic(err) // the files are part of the program, and its tests read them all
		}
	}
	return all
}

// Builtin returns the scenario of that name from the [Library].
func Builtin(name string) (*Scenario, error) {
	file := "library/" + name + ".yaml"
	data, err := library.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("unknown scenario %q: `upsim list` shows the built-in ones", name)
	}
	return format.ParseBuiltin(name, file, data)
}
