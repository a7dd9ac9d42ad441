package format

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// Library reads the scenarios in the folder library of files that are part of the program.
func Library(files fs.FS) []*Scenario {
	names, _ := fs.Glob(files, "library/*.yaml") // fails only on a bad pattern
	all := make([]*Scenario, len(names))
	for i, file := range names {
		var err error
		if all[i], err = Builtin(files, strings.TrimSuffix(path.Base(file), ".yaml")); err != nil {
			panic(err) // the program's tests read them all
		}
	}
	return all
}

// Builtin reads one of them.
func Builtin(files fs.FS, name string) (*Scenario, error) {
	file := "library/" + name + ".yaml"
	data, err := fs.ReadFile(files, file)
	if err != nil {
		return nil, fmt.Errorf("unknown scenario %q: `upsim list` shows the built-in ones", name)
	}
	return parse(Source{file: file, builtin: name}, data)
}
