//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// runGroup runs a process in a group of its own, and leaves none of that group behind.
func runGroup(process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGINT) }
	if err := process.Start(); err != nil {
		return err
	}
	err := process.Wait()
	_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) // most often none is left
	return err
}
