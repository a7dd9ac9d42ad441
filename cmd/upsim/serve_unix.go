//go:build unix

package main

import (
	"context"
	"os/exec"
	"syscall"
)

// runGroup runs a process in a group of its own, and leaves none of that group behind. It is
// killed outright when its life ends, and only interrupted when its own context does.
func runGroup(life context.Context, process *exec.Cmd) error {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error {
		if life.Err() != nil {
			return syscall.Kill(-process.Process.Pid, syscall.SIGKILL)
		}
		return syscall.Kill(-process.Process.Pid, syscall.SIGINT)
	}
	if err := process.Start(); err != nil {
		return err
	}
	err := process.Wait()
	_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) // most often none is left
	return err
}
