package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

func TestCtrlCWaitsForScratchFilesToGo(t *testing.T) {
	const folderVariable = "UPSIM_TEST_INTERRUPTED_SAVE"
	if folder := os.Getenv(folderVariable); folder != "" {
		command := &cobra.Command{}
		command.SetErr(io.Discard)
		t.Fatal("the signal was lost, and the save gave: ", saveWith(command, folder, func(folder string) error {
			scratch := filepath.Join(folder, "scratch")
			if err := os.Mkdir(scratch, 0o700); err != nil {
				return err
			}
			if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
				return err
			}
			time.Sleep(100 * time.Millisecond)
			return os.Rename(scratch, filepath.Join(folder, "report"))
		}))
	}
	g, folder := NewWithT(t), t.TempDir()
	child := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), folderVariable+"="+folder)
	g.Expect(child.Run()).To(MatchError("signal: terminated"))
	g.Expect(os.ReadDir(folder)).To(ConsistOf(HaveField("Name()", "report")))
}
