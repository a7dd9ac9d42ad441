package main

import (
	"github.com/spf13/cobra"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

func listCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List the built-in scenarios, defects and invariants",
		Example: `  upsim list
  upsim list -o json | jq -r '.defects[].name'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := outputFlag(command, "text", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		catalog := reports.Catalog{Scenarios: library(), Defects: scenarios.Defects(), Invariants: scenarios.Invariants()}
		out := command.OutOrStdout()
		if output.value == "json" {
			return catalog.WriteJSON(out)
		}
		return catalog.WriteText(out, textOptions(out))
	}
	return command
}
