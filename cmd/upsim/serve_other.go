//go:build !unix

package main

import (
	"context"
	"os/exec"
)

// runGroup has no process groups to work with here.
func runGroup(_ context.Context, process *exec.Cmd) error { return process.Run() }
