package format

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Source is where a scenario came from. The zero value means that it was built in Go.
type Source struct {
	// file is the name that errors show.
	file string
	// folder is the file's, and absolute, so that paths outlive a change of
	// the working directory.
	folder string
	// builtin is the scenario's name, if it is one of the library's.
	builtin string
	// lines has the line of each field in the file.
	lines map[string]int
}

// ErrorAt places an error at a field such as steps[2].fault.node or
// releases[0].files["x.yaml"][1], or else at the nearest that the file has.
func (s Source) ErrorAt(field string, err error) error {
	if field != "" {
		err = fmt.Errorf("%s: %w", field, err)
	}
	if s.file == "" {
		return err
	}
	for ; field != ""; field = field[:max(0, strings.LastIndexAny(field, ".["))] {
		if line, known := s.lines[field]; known {
			return fmt.Errorf("%s:%d: %w", s.file, line, err)
		}
	}
	return fmt.Errorf("%s:%d: %w", s.file, max(1, s.lines[""]), err)
}

// Path resolves a path that the scenario names, which is relative to its file.
func (s Source) Path(p string) string {
	if s.folder == "" || p == "" || p == "-" || filepath.IsAbs(p) {
		return p
	}
	return filepath.Join(s.folder, p)
}

// Argument is what `upsim run` takes to run the scenario, if anything.
func (s Source) Argument() string {
	if s.builtin != "" {
		return s.builtin
	}
	return s.file
}

// SourceOf returns where a scenario came from.
func SourceOf(s *Scenario) Source { return s.source }
