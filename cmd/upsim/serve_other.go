//go:build !unix

package main

import "os/exec"

// runGroup has no process groups to work with here.
func runGroup(process *exec.Cmd) error { return process.Run() }
