package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
)

func reportCommand() *cobra.Command {
	var output *choice
	var folder string
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge saved results, or campaigns, into one report",
		Long: `Read the folders that --report wrote, or those of campaigns and their shards, and
report on them as one. Nothing is run again.

Exit status: that of the runs or campaigns. It is 3 in place of 0 if a shard is
missing or unfinished.`,
		Example: `  upsim report before after --report both
  upsim report shard-0 shard-1 shard-2 --report tonight
  upsim report tonight -o json`,
		Args: cobra.MinimumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(command *cobra.Command, folders []string) error {
			saved, err := reports.Load(folders...)
			if err != nil {
				return err
			}
			if saved.Campaign != nil {
				return reportCampaign(command, saved.Campaign, output.value, folder)
			}
			if err := errors.Join(saveWith(command, folder, saved.Results.Save), writeResults(command, saved.Results, output.value)); err != nil {
				return err
			}
			return statusOf(saved.Results.Verdict())
		},
	}
	output = outputFlag(command, "text", "json", "junit", "markdown")
	reportFlag(command, &folder)
	return command
}

func reportCampaign(command *cobra.Command, summary *campaign.Summary, format, folder string) error {
	if format == "junit" || format == "markdown" {
		return errors.New("a campaign has no JUnit or Markdown form: use -o text or -o json")
	}
	err := saveWith(command, folder, func(folder string) error { return reports.SaveCampaign(folder, summary) })
	if out := command.OutOrStdout(); format == "json" {
		err = errors.Join(err, reports.WriteCampaignJSON(out, summary))
	} else {
		err = errors.Join(err, reports.WriteCampaignText(out, summary, textOptions(out)))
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
}

func reportFlag(command *cobra.Command, folder *string) {
	command.Flags().StringVar(folder, "report", "", "save a page that shows what happened, and its data, in `DIR`")
	_ = command.MarkFlagDirname("report") // fails only on a flag that is not there
}

// checkReportFolder refuses a folder before any run is spent on it.
func checkReportFolder(folder string) error {
	if folder == "" {
		return nil
	}
	return uninterrupted(func() error { return reports.CheckFolder(folder) })
}

// saveReport repeats the telling runs for their timelines. Each run has the job of its index.
func saveReport(command *cobra.Command, folder string, results *reports.Results, jobs []job) error {
	if folder == "" {
		return nil
	}
	status := newStatusLine(command.ErrOrStderr())
	status.show("Recording for the report...")
	for _, run := range results.WorthRecording() {
		job := jobs[slices.Index(results.Runs, run)]
		if err := results.Record(run, job.scenario, job.options); err != nil {
			status.clear()
			return err
		}
	}
	status.clear()
	return saveWith(command, folder, results.Save)
}

// saveWith saves if --report was given, and says where the page is.
func saveWith(command *cobra.Command, folder string, save func(folder string) error) error {
	if folder == "" {
		return nil
	}
	if err := uninterrupted(func() error { return save(folder) }); err != nil {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), "Report:", reports.Printable(filepath.Join(folder, "index.html")))
	return nil
}
