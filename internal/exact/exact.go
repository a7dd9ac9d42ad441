// Package exact builds guests whose runs repeat. It derives an overlay from the
// user's own Go, in which the runtime takes every choice from a seed.
package exact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Tag is the build tag of the exact mode.
const Tag = "upsim_exact"

// Build says what to build.
type Build struct {
	// Folder is where go runs. The default is the working directory.
	Folder string
	// Package is a main package that calls guest.Main.
	Package string
	Program string
	Tags    []string
	// Output gets what go prints.
	Output io.Writer
}

// toolchain is what `go env` says.
type toolchain struct{ GOROOT, GOVERSION, GOMODCACHE string }

// Run builds the program.
func (b Build) Run(ctx context.Context) (err error) {
	program, err := filepath.Abs(b.Program)
	if err != nil {
		return err
	}
	answer, err := b.command(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE").Output()
	var tools toolchain
	if err == nil {
		err = json.Unmarshal(answer, &tools)
	}
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	folder, err := os.MkdirTemp("", "upsim-overlay-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	overlay, err := tools.writeOverlay(folder)
	if err != nil {
		return fmt.Errorf("the exact mode cannot be built: %w. A guest from plain `go build` runs too, but its runs may not repeat", err)
	}
	build := b.command(ctx, "build", "-overlay", overlay, "-tags", strings.Join(append([]string{Tag}, b.Tags...), ","), "-o", program, "--", b.Package)
	build.Stdout = b.Output
	if err := build.Run(); err != nil {
		return fmt.Errorf("go build %s: %w", b.Package, err)
	}
	return nil
}

func (b Build) command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", arguments...)
	command.Dir, command.Stderr = b.Folder, b.Output
	return command
}

// writeOverlay writes the changed files to a folder, and returns the file that lists them.
func (t toolchain) writeOverlay(folder string) (string, error) {
	sources, err := t.changedSources()
	if err != nil {
		return "", err
	}
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for file, source := range sources { // any order
		changed := filepath.Join(folder, strings.ReplaceAll(file, "/", "_"))
		if err := os.WriteFile(changed, []byte(source), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[t.source(file)] = changed
	}
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	list := filepath.Join(folder, "overlay.json")
	return list, os.WriteFile(list, encoded, 0o600)
}

func (t toolchain) source(file string) string {
	return filepath.Join(t.GOROOT, "src", filepath.FromSlash(file))
}

func (t toolchain) changedSources() (map[string]string, error) {
	if !strings.HasPrefix(t.GOVERSION, release+".") {
		return nil, fmt.Errorf("it changes Go's runtime, and knows only that of %s, not %s", release, t.GOVERSION)
	}
	if t.GOMODCACHE != "" && strings.HasPrefix(t.GOROOT, t.GOMODCACHE+string(filepath.Separator)) {
		return nil, fmt.Errorf("go downloaded %s into its module cache, where it allows no overlay: install that version, and put it on the PATH", t.GOVERSION)
	}
	sources := map[string]string{}
	for _, e := range edits {
		if sources[e.file] == "" {
			source, err := os.ReadFile(t.source(e.file))
			if err != nil {
				return nil, err
			}
			sources[e.file] = string(source)
		}
		if count := strings.Count(sources[e.file], e.after); count != 1 {
			return nil, fmt.Errorf("%s is not as in %s: it has %q %d times, not once", t.source(e.file), release, strings.TrimSpace(e.after), count)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.after, e.after+e.insert, 1)
	}
	for folder, file := range added { // any order
		source, err := addedFiles.ReadFile("added/" + file)
		if err != nil {
			return nil, err
		}
		sources[folder+"/upsim_exact.go"] = string(source)
	}
	return sources, nil
}
