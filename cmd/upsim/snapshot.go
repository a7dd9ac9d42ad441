package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/reports"
)

func snapshotCommand() *cobra.Command {
	var options live.SnapshotOptions
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Read a live cluster into a dump",
		Long: `Write what a rehearsal needs of a live cluster to standard output, as JSON.

It only ever reads, and never asks for a Secret. The dump does hold the environment
variables that pod specs set, so keep it as you would the manifests.`,
		Example: `  upsim snapshot > cluster.json
  upsim snapshot --context staging | upsim run --cluster -`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Warnings = printableLines{command.ErrOrStderr()}
			return live.Snapshot(command.Context(), options, command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: as for kubectl)")
	command.Flags().StringVar(&options.Context, "context", "", "the kubeconfig's context, by `NAME` (default: its current one)")
	return command
}

// printableLines takes each write for a line, which may quote a server.
type printableLines struct{ io.Writer }

func (w printableLines) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.Writer, reports.Printable(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}
