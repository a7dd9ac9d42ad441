package reports

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/upsim/upsim/internal/shell"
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
func trialOf(fix *invariant.Fix) string {
	if fix.Trial == nil {
		return "not tried"
	}
	tried := "tried"
	if fix.Trial.WithOthers {
		tried += " together with the other fixes"
	}
	switch {
	case fix.Trial.Passes:
		return tried + ", and the rehearsal passes"
	case fix.Trial.Cures:
		return tried + ": this violation goes, but the rehearsal does not pass yet"
	}
	return tried + ", and a violation by this subject remains"
}
