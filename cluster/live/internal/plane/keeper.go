package plane

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// keeperScript waits for the end of its input, which comes when this process
// closes the pipe or dies in any way. Signals meant for this process must not
// end it first. Once the folder of process IDs is renamed, no launcher can
// register, so none that is still starting is missed.
const keeperScript = `
trap '' INT TERM HUP QUIT
PATH=$PATH:/usr/bin:/bin
echo ready
read -r _
mv "$1/running" "$1/ending"
for process in "$1"/ending/*; do
	kill -KILL "${process##*/}"
done 2>/dev/null
rm -rf "$1" 2>/dev/null || { sleep 1; rm -rf "$1"; }
`

// launcherScript registers a process with the keeper and becomes the program.
// The environment is emptied, since etcd takes its settings from there.
const launcherScript = `#!/bin/sh
[ "$1" = --help ] || : > %s/running/$$ || exit
exec /usr/bin/env -i %s "$@"
`

// keeper is a process that owns a temporary folder and the programs that are
// launched from it. A deferred call or a signal handler could not clean up
// after a panic on another goroutine, or after SIGKILL.
type keeper struct {
	folder   string
	process  *exec.Cmd
	lifeline io.Closer
}

func newKeeper() (*keeper, error) {
	folder, err := os.MkdirTemp("", "upsim-envtest-")
	if err != nil {
		return nil, err
	}
	k := &keeper{folder: folder, process: exec.Command("/bin/sh", "-c", keeperScript, "upsim-keeper", folder)}
	if err := k.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("a real API server needs /bin/sh: %w", err), os.RemoveAll(folder))
	}
	return k, nil
}

func (k *keeper) start() (err error) {
	if err := os.Mkdir(filepath.Join(k.folder, "running"), 0o700); err != nil {
		return err
	}
	detach(k.process)
	if k.lifeline, err = k.process.StdinPipe(); err != nil {
		return err
	}
	ready, err := k.process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := k.process.Start(); err != nil {
		return err
	}
	_, err = ready.Read(make([]byte, len("ready\n")))
	return err
}

// launcher returns the path of a script that runs a program in the keeper's care.
func (k *keeper) launcher(program string) (string, error) {
	path := filepath.Join(k.folder, filepath.Base(program))
	// A process forked while the script is open for writing would keep it so,
	// and the kernel refuses to run such a file.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, os.WriteFile(path, fmt.Appendf(nil, launcherScript, quote(k.folder), quote(program)), 0o700)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// release has the keeper clean up, and waits until it has.
func (k *keeper) release() error {
	if err := errors.Join(k.lifeline.Close(), k.process.Wait()); err != nil {
		return fmt.Errorf("clean up %s: %w", k.folder, err)
	}
	return nil
}
