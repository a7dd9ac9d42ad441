//go:build !unix

package child

import (
	"os"
	"syscall"
)

// No program starts here, as it cannot be handed its pipes.
func attributes(bool) *syscall.SysProcAttr { return nil }

func kill(*os.Process) {}

func dumpStacks(*os.Process) {}
