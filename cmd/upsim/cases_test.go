package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/upsim/upsim/scenarios"
)

// TestCases runs the corpus's cases, whose right answers are known from real clusters and public reports.
func TestCases(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("UPSIM_CORPUS"), "cases", "*", "*", "case.json"))
	if len(files) == 0 {
		t.Skip("UPSIM_CORPUS is not set")
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			t.Parallel()
			var known struct {
				Truth string
				Runs  []struct {
					Args, Violation, Mentions, Spares string
					Exit                              []int
				}
			}
			data, err := os.ReadFile(file)
			if err != nil || json.Unmarshal(data, &known) != nil || len(known.Runs) == 0 {
				t.Fatalf("%s cannot be read: %v", file, err)
			}
			for _, want := range known.Runs {
				command := exec.Command("upsim", append(strings.Fields(want.Args), "-o", "json")...)
				command.Dir = filepath.Dir(file)
				output, _ := command.CombinedOutput() // the status is checked below
				var results struct{ Runs []*scenarios.Result }
				_ = json.Unmarshal(output, &results) // bad input has no results
				var violations []byte
				for _, run := range results.Runs {
					text, _ := json.Marshal(run.Violations)
					violations = append(violations, text...)
				}
				has := func(text []byte, words string) bool {
					return strings.Contains(string(text), words)
				}
				if !slices.Contains(want.Exit, command.ProcessState.ExitCode()) || !has(violations, want.Violation) || !has(output, want.Mentions) ||
					want.Spares != "" && has(violations, want.Spares) {
					t.Errorf("%s\nwant %+v, got status %d and\n%.3000s", known.Truth, want, command.ProcessState.ExitCode(), output)
				}
			}
		})
	}
}
