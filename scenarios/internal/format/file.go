package format

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/yamlfile"
)

var fileHeader = yamlfile.Header{APIVersion: APIVersion, Kind: "Scenario"}

// largestFile is far above any scenario. Large input goes into a snapshot or a
// release, which the scenario names by its path.
const largestFile = 32 << 20

// Load reads and validates a scenario file.
func Load(path string) (*Scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestFile+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is [Load] for a file that has been read.
func Parse(file string, data []byte) (*Scenario, error) {
	folder, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return parse(Source{file: file, folder: folder}, data)
}

func parse(from Source, data []byte) (s *Scenario, err error) {
	if len(data) > largestFile {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB for a scenario", from.file, largestFile>>20)
	}
	s = &Scenario{source: from}
	if s.source.lines, err = yamlfile.Decode(from.file, data, fileHeader, s); err != nil {
		return nil, err
	}
	// Only a run can tell whether a file needs steps of its own.
	if err := ForProgram(s).Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

// Marshal returns the scenario as a file that [Parse] reads. Its paths are
// absolute, so that it can be saved anywhere.
func (s *Scenario) Marshal() ([]byte, error) {
	saved := *s
	saved.Releases, saved.Steps, saved.Variants = slices.Clone(s.Releases), slices.Clone(s.Steps), slices.Clone(s.Variants)
	clusters, releases, steps := []*Cluster{&saved.Cluster}, pointers(saved.Releases), pointers(saved.Steps)
	updaters := []*Updater{&saved.Updater}
	for _, variant := range pointers(saved.Variants) {
		updaters = append(updaters, &variant.Updater)
		variant.Releases, variant.Steps = slices.Clone(variant.Releases), slices.Clone(variant.Steps)
		clusters = append(clusters, &variant.Cluster)
		releases = append(releases, pointers(variant.Releases)...)
		steps = append(steps, pointers(variant.Steps)...)
	}

	var paths []*string
	for _, step := range steps {
		for _, name := range []*string{&step.Install, &step.Update} {
			isPath := slices.ContainsFunc(releases, func(r *Release) bool { return r.Path == *name })
			isVersion := slices.ContainsFunc(releases, func(r *Release) bool { return r.Version == *name })
			if isPath && !isVersion {
				paths = append(paths, name)
			}
		}
		if step.Overrides != nil && *step.Overrides == nil {
			// Written as null, the step would lose its action.
			step.Overrides = &[]api.Override{}
		}
	}
	for _, cluster := range clusters {
		paths = append(paths, &cluster.Snapshot)
	}
	for _, updater := range updaters {
		updater.Values = slices.Clone(updater.Values)
		paths = append(paths, pointers(updater.Values)...)
	}
	for _, release := range releases {
		paths = append(paths, &release.Path)
	}
	for _, path := range paths {
		if *path == "" || *path == "-" {
			continue
		}
		var err error
		if *path, err = filepath.Abs(s.source.Path(*path)); err != nil {
			return nil, err
		}
	}
	return yamlfile.Encode(fileHeader, &saved)
}

func pointers[T any](values []T) []*T {
	each := make([]*T, len(values))
	for i := range values {
		each[i] = &values[i]
	}
	return each
}
