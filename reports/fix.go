package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// fixCommands gives each edit of a fix as a command that can be pasted.
func fixCommands(fix *invariant.Fix) []string {
	commands := make([]string, len(fix.Edits))
	for i, edit := range fix.Edits {
		// As one word, a name that begins with a dash is not taken for a flag.
		target := []string{strings.TrimSuffix(strings.ToLower(edit.Kind)+"."+edit.Group, ".") + "/" + edit.Name}
		if edit.Namespace != "" {
			target = append(target, "-n", edit.Namespace)
		}
		switch {
		case edit.Delete:
			commands[i] = "kubectl delete " + shell.Join(target...)
		case edit.Create != nil:
			commands[i] = shell.Join("printf", "%s", oneLine(edit.Create)) + " | kubectl create -f -"
		default:
			commands[i] = "kubectl patch " + shell.Join(append(target, "--type", "merge", "-p", oneLine(edit.Patch))...)
		}
	}
	return commands
}

func oneLine(value json.RawMessage) string {
	var line bytes.Buffer
	if json.Compact(&line, value) != nil {
		return string(value)
	}
	return line.String()
}

// trialOf says what is known of a fix.
func trialOf(fix *invariant.Fix, run *scenarios.Result) string {
	if fix.Trial == nil {
		return "not tried"
	}
	tried := "tried"
	if fix.Trial.WithOthers {
		tried += " together with the other fixes"
	}
	switch {
	case fix.Trial.Passes && slices.ContainsFunc(run.Warnings, func(warning invariant.Finding) bool { return warning.Invariant == "not-checked" }):
		return tried + ", and the rehearsal passes, as far as the dump shows"
	case fix.Trial.Passes:
		return tried + ", and the rehearsal passes"
	case fix.Trial.Cures:
		return tried + ": this violation goes, but the rehearsal does not pass yet"
	}
	return tried + ", and a violation by this subject remains"
}

// WriteFixes writes every fix as a shell script of kubectl commands, each under what it is for.
func (r *Results) WriteFixes(w io.Writer) error {
	var script strings.Builder
	script.WriteString("#!/bin/sh\n# Fixes from upsim. Read them before you run this: it changes the cluster of kubectl's current context.\nset -e\n")
	given := map[string]bool{}
	for _, runs := range seriesOf(r.Runs) {
		for _, seen := range slices.Concat(runs.violations(), runs.warnings()) {
			if seen.Fix == nil {
				continue
			}
			commands := slices.DeleteFunc(fixCommands(seen.Fix), func(command string) bool { return given[command] })
			if len(commands) > 0 {
				fmt.Fprintf(&script, "\n# %s\n# The fix was %s.\n", Printable(seen.Subject+": "+seen.Message), trialOf(seen.Fix, seen.run))
			}
			for _, command := range commands {
				given[command] = true
				script.WriteString(Printable(command) + "\n")
			}
		}
	}
	_, err := io.WriteString(w, script.String())
	return err
}
