// Command upsim simulates Kubernetes and OpenShift cluster updates.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/upsim/upsim/internal/build"
)

// exitStatus ends the program once a command has written its own report.
type exitStatus int

const (
	exitUnexpected   exitStatus = 1
	exitBadInput     exitStatus = 2
	exitInconclusive exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// client-go would log each simulated API error as if it were a real one.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	err := guarded(rootCommand().Execute)
	if status, reported := errors.AsType[exitStatus](err); reported {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "upsim:", printableError(err))
		os.Exit(int(exitBadInput))
	}
}

// guarded turns a panic into an error, so that no input ends in a stack trace.
func guarded(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error, please report it with the input: %v", value)
		}
	}()
	return work()
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "upsim",
		Short: "Simulate Kubernetes and OpenShift cluster updates",
		Long: `upsim runs a whole cluster update in virtual time, from a seed, and checks invariants.

Exit status: 0 if every run was as expected, 1 if not, 2 for bad input or a missing
tool, 3 if the input or the model lacks something that could change the answer.`,
		Example: `  upsim replay
  upsim run --from shop-1.4.0.tgz --to ./shop --via helm -n shop
  upsim run --from releases/4.19 --to releases/4.20
  upsim run --cluster must-gather.tar.gz`,
		Version:           build.Version(),
		PersistentPreRunE: refuseEmptyValues,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	// Left to cobra, it would take -v, which the commands have for --verbose.
	root.Flags().Bool("version", false, "tell which build this is")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(runCommand(), replayCommand(), listCommand(), planCommand(), reportCommand(), snapshotCommand(), versionCommand())
	root.AddCommand(fuzzCommand(), fuzzWorkerCommand(), shrinkCommand(), serveCommand(), buildCommand(), paceCommand())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(upsim completion bash)"
		// Left without, it would take an unknown shell for a call for help, and exit with 0.
		completion.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	return root
}
