package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// checkDump refuses, before the run, a --dump that cannot be written or that
// would take the place of one of the inputs.
func checkDump(path string, input inputFlags, arguments []string) error {
	if path == "" {
		return nil
	}
	inputs := slices.Concat(arguments, input.to, []string{input.cluster, input.from, "/dev/stdin"})
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("--dump %s: there is no folder %s", path, filepath.Dir(path))
	}
	there, err := os.Stat(path)
	switch {
	case err != nil:
		return nil
	case there.IsDir():
		return fmt.Errorf("--dump %s: that is a folder; give the name of a file", path)
	case there.Mode().IsRegular() && slices.ContainsFunc(inputs, func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, there)
	}):
		return fmt.Errorf("--dump %s: that is an input of this run; give another name", path)
	}
	return nil
}

func saveDump(path string, run *scenarios.Result) error {
	if err := replaceFile(path, func(w io.Writer) error { return writeDump(w, run) }); err != nil {
		return fmt.Errorf("--dump %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// writeDump writes an object a line, as `upsim snapshot` does.
func writeDump(w io.Writer, run *scenarios.Result) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	fmt.Fprint(out, `{"apiVersion":"v1","kind":"List","items":[`)
	separator := ""
	for _, object := range run.Objects {
		data, err := json.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n%s", separator, data)
		separator = ","
	}
	collected, err := json.Marshal(collectedKinds(run))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n],%q:%s}\n", manifest.CollectedField, collected)
	return out.Flush()
}

// collectedKinds are those of which a reader must know that none means none.
// What the run's own dump lacked is still not known.
func collectedKinds(run *scenarios.Result) []string {
	names := []string{}
	for _, kind := range []schema.GroupKind{
		kube.Nodes.GroupKind, kube.Pods.GroupKind, kube.Budgets.GroupKind,
		kube.Claims.GroupKind, kube.Volumes.GroupKind, kube.StorageClasses.GroupKind,
	} {
		if !slices.ContainsFunc(run.Warnings, func(w invariant.Finding) bool { return w.Invariant == "not-checked" && w.Subject == kind.Kind }) {
			names = append(names, kind.String())
		}
	}
	return names
}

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
	partial, err := os.CreateTemp(filepath.Dir(path), ".upsim-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(write(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
