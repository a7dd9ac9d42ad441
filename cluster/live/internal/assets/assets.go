// Package assets finds the programs of a real control plane, and installs them
// if it must.
package assets

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

const (
	variable = "KUBEBUILDER_ASSETS"
	minor    = "1.34"
	version  = minor + ".3"

	ways = `Any one of these provides kube-apiserver and etcd:
  - set ` + variable + ` to a folder that holds both
  - install micromamba (https://mamba.readthedocs.io) and run this again
  - go install sigs.k8s.io/controller-runtime/tools/setup-envtest@latest, put it on PATH, and run this again`
)

// installer is a program that can fetch the others into a folder.
type installer struct {
	name string
	// run returns the folder, below the given one, that then holds the programs.
	run func(folder string) (string, error)
}

var installers = []installer{
	{"micromamba", func(folder string) (string, error) {
		prefix := filepath.Join(folder, "conda")
		_, err := output("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "kubernetes-server="+version, "kubernetes-client", "etcd")
		return filepath.Join(prefix, "bin"), err
	}},
	{"setup-envtest", func(folder string) (string, error) {
		return output("setup-envtest", "use", minor+".x", "--bin-dir", folder, "-p", "path")
	}},
}

// Find returns the absolute path of a folder that holds the programs: the one
// given, else that of KUBEBUILDER_ASSETS, else one in the user's cache.
// Progress may be nil.
func Find(folder string, progress io.Writer) (string, error) {
	source := "the assets folder"
	if folder == "" {
		folder, source = os.Getenv(variable), variable
	}
	if folder != "" {
		if err := check(folder); err != nil {
			return "", fmt.Errorf("%s is %s: %w\n%s", source, folder, err, ways)
		}
		return filepath.Abs(folder)
	}
	cache, err := os.UserCacheDir()
	if err == nil {
		folder = filepath.Join(cache, "upsim", "kubernetes-"+version)
		if check(folder) != nil {
			err = install(folder, progress)
		}
	}
	if err != nil {
		return "", fmt.Errorf("a real API server is needed, and none could be installed: %w\n%s", err, ways)
	}
	return folder, nil
}

func check(folder string) error {
	for _, program := range []string{"kube-apiserver", "etcd"} {
		if info, err := os.Stat(filepath.Join(folder, program)); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("it holds no program %s", program)
		}
	}
	return nil
}

// install lets one process at a time fill the cache. The others wait, and find it filled.
func install(target string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(target + ".lock").Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if check(target) == nil {
		return nil
	}
	var failures []error
	for _, each := range installers {
		if _, err := exec.LookPath(each.name); err != nil {
			failures = append(failures, fmt.Errorf("%s is not on PATH", each.name))
			continue
		}
		if progress != nil {
			fmt.Fprintf(progress, "Installing kube-apiserver %s and etcd in %s with %s. This happens once.\n", minor, target, each.name)
		}
		err := each.installAs(target)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", each.name, err))
	}
	return errors.Join(failures...)
}

// installAs makes target a link to the programs once they are whole, so that
// what an interruption leaves is never used, and goes at the next attempt.
func (i installer) installAs(target string) error {
	folder := target + "-files"
	if err := errors.Join(os.RemoveAll(target), os.RemoveAll(folder), os.Mkdir(folder, 0o755)); err != nil {
		return err
	}
	programs, err := i.run(folder)
	if err == nil {
		err = check(programs)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	return os.Symlink(programs, target)
}

func output(program string, arguments ...string) (string, error) {
	printed, err := exec.Command(program, arguments...).Output()
	if failed := (*exec.ExitError)(nil); errors.As(err, &failed) {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSpace(string(printed)), err
}
