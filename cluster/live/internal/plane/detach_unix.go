//go:build unix

package plane

import (
	"os/exec"
	"syscall"
)

// detach gives a command its own process group, so that it survives the killing of ours.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
