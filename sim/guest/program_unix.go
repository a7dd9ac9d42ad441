//go:build unix

package guest

import (
	"os"
	"syscall"
)

func keepFromChildren(descriptors ...int) {
	for _, descriptor := range descriptors {
		syscall.CloseOnExec(descriptor)
	}
}

// exit also ends what the program has started: upsim made it the leader of a process group.
func exit() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // It fails only if there is no such group.
	os.Exit(1)
}
