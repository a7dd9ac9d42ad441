package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	blockName   = regexp.MustCompile(`\A# ([\w.-]+\.yaml)\n`)
	exitComment = regexp.MustCompile(`\s# exit (\d+)$`)
)

// TestManual runs the commands of each page in a folder of its own, where
// scenarios and docs lead to the checkout's.
//
// A yaml block that begins with `# NAME.yaml` is saved under that name. In a
// console block, each line after `$ ` goes to bash, and must exit with 0, or as
// its `# exit N` says. Other lines and blocks are left alone.
func TestManual(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	readme, _ := filepath.Glob("../../README.md")
	params := scriptParams()
	params.Dir = t.TempDir()
	for _, page := range append(readme, pages...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(text), "```console") {
			continue
		}
		script, err := scriptOfPage(string(text))
		if err == nil {
			name := strings.TrimSuffix(filepath.Base(page), ".md") + ".txtar"
			err = os.WriteFile(filepath.Join(params.Dir, name), txtar.Format(script), 0o600)
		}
		if err != nil {
			t.Fatalf("%s: %v", page, err)
		}
	}
	testscript.Run(t, params)
}

func scriptOfPage(page string) (*txtar.Archive, error) {
	var script txtar.Archive
	lines := []string{
		"[!exec:bash] skip",
		"env UPSIM_CORPUS=$CORPUS",
		"symlink scenarios -> $CHECKOUT/scenarios",
		"symlink docs -> $CHECKOUT/docs",
	}
	for i, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, body := block[1], block[2]
		if name := blockName.FindStringSubmatch(body); name != nil && language == "yaml" {
			stored := fmt.Sprintf(".blocks/%d", i)
			script.Files = append(script.Files, txtar.File{Name: stored, Data: []byte(body)})
			lines = append(lines, "cp "+stored+" "+name[1])
		}
		if language != "console" {
			continue
		}
		if !strings.HasPrefix(body, "$ ") {
			return nil, fmt.Errorf("a console block must begin with `$ `:\n%s", body)
		}
		for line := range strings.Lines(strings.ReplaceAll(body, "\\\n", " ")) {
			if command, isCommand := strings.CutPrefix(strings.TrimRight(line, " \n"), "$ "); isCommand {
				lines = append(lines, scriptLine(command))
			}
		}
	}
	script.Comment = []byte(strings.Join(lines, "\n"))
	return &script, nil
}

func scriptLine(command string) string {
	status, conditions := "0", ""
	if comment := exitComment.FindStringSubmatch(command); comment != nil {
		status = comment[1]
	}
	if strings.Contains(command, "UPSIM_CORPUS") {
		conditions += "[corpus] "
	}
	if strings.Contains(command, "envtest") || strings.Contains(command, "upsim serve") {
		conditions += "[envtest] "
	}
	command = strings.NewReplacer("go run ./cmd/upsim", "upsim", "'", "''").Replace(command)
	return fmt.Sprintf("%sexits %s bash -o pipefail -c '%s'", conditions, status, command)
}
