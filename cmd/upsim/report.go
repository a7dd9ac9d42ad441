package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
)

func reportCommand() *cobra.Command {
	var output *choice
	command := &cobra.Command{
		Use:     "report DIR...",
		Short:   "Merge saved campaigns into one report",
		Example: `  upsim report shard-0 shard-1 shard-2`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, folders []string) error {
			var summaries []*campaign.Summary
			for _, folder := range folders {
				summary, err := campaign.Load(folder)
				if err != nil {
					return err
				}
				summaries = append(summaries, summary)
			}
			summary, err := campaign.Merge(summaries...)
			if err != nil {
				return err
			}
			if out := command.OutOrStdout(); output.value == "json" {
				err = reports.WriteCampaignJSON(out, summary)
			} else {
				err = reports.WriteCampaignText(out, summary, textOptions(out))
			}
			switch {
			case err != nil:
				return err
			case len(summary.Findings) > 0:
				return exitUnexpected
			case summary.Inconclusive > 0 || len(summary.MissingShards) > 0 || slices.ContainsFunc(summary.Parts, func(part campaign.Part) bool { return !part.Finished }):
				return exitInconclusive
			}
			return nil
		},
	}
	output = outputFlag(command, "text", "json")
	return command
}
