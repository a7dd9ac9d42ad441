//go:build unix

package child

import (
	"os"
	"syscall"
)

// attributes give a program a process group, which a terminal's Ctrl-C does not reach and kill does.
func attributes(exact bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if exact {
		// Others end themselves, and what they started. This one cannot while it spins.
		dieWithParent(attributes)
	}
	return attributes
}

// kill and dumpStacks fail only on a process that has already ended.
func kill(process *os.Process) { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) }

func dumpStacks(process *os.Process) { _ = process.Signal(syscall.SIGQUIT) }
