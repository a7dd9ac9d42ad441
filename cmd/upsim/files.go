package main

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/upsim/upsim/scenarios"
)

// replaceFile leaves the old file or the whole new one, which only its owner may read.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		// A pipe or a device must stay what it is.
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(stream), stream.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return uninterrupted(func() error {
		partial, err := os.CreateTemp(filepath.Dir(path), ".upsim-*")
		if err != nil {
			return err
		}
		defer os.Remove(partial.Name())
		if err := cmp.Or(write(partial), partial.Sync(), partial.Close()); err != nil {
			return err
		}
		return os.Rename(partial.Name(), path)
	})
}

// uninterrupted holds Ctrl-C back until work has removed its scratch files.
func uninterrupted(work func() error) error {
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := work()
	signal.Stop(held)
	select {
	case received := <-held:
		if self, failure := os.FindProcess(os.Getpid()); failure == nil && self.Signal(received) == nil {
			time.Sleep(time.Second) // the signal may reach another thread
		}
	default:
	}
	return err
}

// isInput reports whether a file is one of the paths or one that the scenario
// reads, or lies in such a folder.
func isInput(path string, scenario *scenarios.Scenario, paths ...string) bool {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() {
		return false
	}
	return slices.ContainsFunc(slices.Concat(paths, pathsReadBy(scenario)), func(input string) bool { return holds(input, file, 1) })
}

func pathsReadBy(scenario *scenarios.Scenario) (paths []string) {
	// Its file has the paths in full. A scenario that has no file form will not run either.
	file, err := scenario.Marshal()
	if err == nil {
		scenario, err = scenarios.Parse("scenario", file)
	}
	if err != nil {
		return nil
	}
	releases := scenario.Releases
	paths = append([]string{scenario.Cluster.Snapshot}, scenario.Updater.Values...)
	for _, variant := range scenario.Variants {
		paths, releases = slices.Concat(paths, []string{variant.Cluster.Snapshot}, variant.Updater.Values), append(releases, variant.Releases...)
	}
	for _, release := range releases {
		paths = append(paths, release.Path)
	}
	return paths
}

// holds follows links to files, and as many links to folders as it is told, as the readers of input do.
func holds(input string, file fs.FileInfo, links int) (found bool) {
	if info, err := os.Stat(input); err != nil || !info.IsDir() {
		return err == nil && os.SameFile(info, file)
	}
	_ = fs.WalkDir(os.DirFS(input), ".", func(name string, entry fs.DirEntry, unreadable error) error { // what cannot be read is no input
		if unreadable != nil || entry.IsDir() {
			return nil
		}
		path := filepath.Join(input, name)
		if info, err := os.Stat(path); err == nil {
			found = os.SameFile(info, file) || info.IsDir() && links > 0 && holds(path, file, links-1)
		}
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
