// Command defects has upsim fuzz look for each defect, checks the findings that
// it saves, and prints a Markdown table. `make defects` runs it.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/scenarios"
)

const (
	seeds       = 3
	searchLimit = "60s"
	mostLines   = 120
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: defects UPSIM FOLDER [DEFECT...]")
		os.Exit(2)
	}
	if err := (hunter{upsim: os.Args[1], folder: os.Args[2]}).table(os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// hunter runs the program upsim, and keeps its campaigns in folder.
type hunter struct{ upsim, folder string }

func (h hunter) table(defects []string) (err error) {
	if len(defects) == 0 {
		if defects, err = h.catalog(); err != nil {
			return err
		}
	}
	fmt.Println("| Defect | Breaks | Runs to find | Seconds to find | Lines after shrinking |")
	fmt.Println("|---|---|---|---|---|")
	var problems []error
	for _, defect := range defects {
		var invariants, runs, seconds, lines []string
		for seed := 1; seed <= seeds; seed++ {
			summary, err := h.search(defect, seed)
			if err == nil {
				finding := summary.Findings[0]
				invariants = append(invariants, "`"+finding.Invariant+"`")
				runs = append(runs, strconv.Itoa(summary.FirstFinding.Runs))
				seconds = append(seconds, fmt.Sprintf("%.1f", summary.FirstFinding.Seconds))
				lines = append(lines, strconv.Itoa(finding.Lines))
				err = h.check(finding)
			} else {
				runs, seconds, lines = append(runs, "-"), append(seconds, "-"), append(lines, "-")
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s, seed %d: %w", defect, seed, err))
			}
		}
		slices.Sort(invariants)
		fmt.Printf("| `%s` | %s | %s | %s | %s |\n", defect, strings.Join(slices.Compact(invariants), ", "),
			strings.Join(runs, " / "), strings.Join(seconds, " / "), strings.Join(lines, " / "))
	}
	return errors.Join(problems...)
}

func (h hunter) catalog() (names []string, err error) {
	output, err := h.expect(0, "list", "-o", "json")
	if err != nil {
		return nil, err
	}
	var catalog struct{ Defects []scenarios.Entry }
	err = json.Unmarshal(output, &catalog)
	for _, defect := range catalog.Defects {
		names = append(names, defect.Name)
	}
	return names, err
}

// search returns a campaign that has a finding.
func (h hunter) search(defect string, seed int) (*campaign.Summary, error) {
	folder := filepath.Join(h.folder, fmt.Sprintf("%s-%d", filepath.Base(defect), seed))
	// An earlier campaign would be resumed, or refused.
	if err := os.RemoveAll(folder); err != nil {
		return nil, err
	}
	_, err := h.expect(1, "fuzz", "--defect", defect, "--seed", strconv.Itoa(seed), "--first", "--for", searchLimit, "--out", folder)
	if err != nil {
		return nil, fmt.Errorf("not found: %w", err)
	}
	return campaign.Load(folder)
}

// check wants a finding that is short, fails again, and fails only by its defect.
func (h hunter) check(finding campaign.Finding) error {
	switch {
	case !finding.Shrunk:
		return fmt.Errorf("%s is not shrunk: %s", finding.Path(), finding.Note)
	case finding.Lines > mostLines:
		return fmt.Errorf("%s has %d lines, more than %d", finding.Path(), finding.Lines, mostLines)
	}
	if _, err := h.expect(1, "run", finding.Path()); err != nil {
		return fmt.Errorf("it does not fail again: %w", err)
	}
	cured := filepath.Join(finding.Folder, "without-defect.yaml")
	if err := copyWithoutDefects(finding.Path(), cured); err != nil {
		return err
	}
	if _, err := h.expect(0, "run", cured); err != nil {
		return fmt.Errorf("it does not pass without the defect: %w", err)
	}
	return nil
}

func copyWithoutDefects(from, to string) error {
	scenario, err := scenarios.Load(from)
	if err != nil {
		return err
	}
	scenario.Defects = nil
	file, err := scenario.Marshal()
	if err != nil {
		return err
	}
	return os.WriteFile(to, file, 0o666)
}

// expect runs upsim, which must exit with that status, and returns its output.
func (h hunter) expect(status int, arguments ...string) ([]byte, error) {
	var complaint bytes.Buffer
	command := exec.Command(h.upsim, arguments...)
	command.Stderr = &complaint
	output, err := command.Output()
	if command.ProcessState == nil {
		return nil, err
	}
	if got := command.ProcessState.ExitCode(); got != status {
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("`upsim %s` exits with %d\n%s", strings.Join(arguments, " "), got, &complaint)))
	}
	return output, nil
}
