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
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// checkOutput refuses, before the run, a file that cannot be written or that
// would take the place of one of the inputs.
func checkOutput(flag, path string, scenario *scenarios.Scenario, arguments []string) error {
	if path == "" {
		return nil
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return fmt.Errorf("%s %s: there is no folder %s", flag, path, filepath.Dir(path))
	}
	if there, err := os.Stat(path); err == nil && there.IsDir() {
		return fmt.Errorf("%s %s: that is a folder; give the name of a file", flag, path)
	}
	if isInput(path, scenario, append([]string{"/dev/stdin"}, arguments...)...) {
		return fmt.Errorf("%s %s: that is an input of this run; give another name", flag, path)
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
	record, err := json.Marshal(map[string]any{manifest.CollectedField: collectedKinds(run), manifest.NotCheckedField: notChecked(run)})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n],%s\n", record[len("{"):])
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

// notChecked passes on what the run's own dump lacked, so that a run from this one is no more conclusive.
func notChecked(run *scenarios.Result) map[string]string {
	lacked := map[string]string{}
	for _, warning := range run.Warnings {
		// The subject is then a kind. What concerns one object will be found again.
		if warning.Invariant == "not-checked" && !strings.Contains(warning.Subject, "/") {
			lacked[warning.Subject] = warning.Message
		}
	}
	return lacked
}
