package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/reports"
)

func planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan --to PATH",
		Short: "Show the tasks of an update, and their order",
		Example: `  upsim plan --to releases/4.20
  upsim plan --to releases/4.20 -o dot | dot -Tsvg > plan.svg`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	path := command.Flags().String("to", "", "the release at `PATH`")
	output := outputFlag(command, "text", "json", "dot")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *path == "" {
			return errors.New("there is nothing to plan: give a release with --to")
		}
		release, err := payload.Load(*path, payload.Options{})
		if err != nil {
			return err
		}
		for _, warning := range release.Warnings {
			fmt.Fprintln(command.ErrOrStderr(), "warning:", reports.Printable(warning))
		}
		switch plan, out := reports.Plan(orchestrator.Plan(release)), command.OutOrStdout(); output.value {
		case "json":
			return plan.WriteJSON(out)
		case "dot":
			return plan.WriteDOT(out)
		default:
			return plan.WriteText(out, textOptions(out))
		}
	}
	return command
}
