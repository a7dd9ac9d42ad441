package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/fuzz/campaign"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

const (
	workerCommandName = "fuzz-worker"
	mostWorkers       = 1024
	// exitInterrupted keeps a campaign that was cut short from passing for a clean one.
	exitInterrupted exitStatus = 130
)

type fuzzFlags struct {
	input   inputFlags
	guests  guestFlags
	options campaign.Options
	shard   string
	output  *choice
}

func fuzzCommand() *cobra.Command {
	var f fuzzFlags
	command := &cobra.Command{
		Use:   "fuzz [SCENARIO]",
		Short: "Run generated updates, and save those that fail",
		Long: `Run generated scenarios on every core. Given a scenario, a dump or releases, keep those
and vary the timings and faults. Runs that fail alike are one finding, which is shrunk
and saved as a scenario file for upsim run.

Everything is saved as it comes, and the same command resumes a campaign.

Exit status: 1 if there is a finding. Otherwise 0, or 130 if it was interrupted.`,
		Example: `  upsim fuzz --for 8h --out tonight
  upsim fuzz --defect keep-dropped-ports --first
  upsim fuzz --from releases/4.19 --to releases/4.20 --runs 500
  upsim fuzz --runs 300000 --shard 0/3 --out shard-0`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.input.register(command)
	f.guests.register(command)
	flags, o := command.Flags(), &f.options
	flags.StringVar(&o.Run.Variant, "variant", "", "vary only this `NAME`d variant of the scenario")
	flags.StringArrayVar(&o.Run.Defects, "defect", nil, "put the known bug `NAME` back (repeatable)")
	flags.StringArrayVar(&o.Run.Allow, "allow", nil, "accept findings of `INVARIANT[=SUBJECT]` (repeatable)")
	flags.DurationVar(&o.For, "for", 0, "search for `DURATION` in all, such as 8h (default without --runs: 1m, or 10m with --first)")
	flags.IntVar(&o.Runs, "runs", 0, "stop after `N` runs, in all shards together")
	flags.BoolVar(&o.First, "first", false, "stop at the first finding")
	flags.Uint64Var(&o.Seed, "seed", 1, "the campaign's seed, `N`")
	flags.IntVar(&o.Workers, "workers", 0, "run `N` scenarios at once (default: one for each core)")
	flags.StringVar(&f.shard, "shard", "", "do share `I/N` of the runs, with I from 0 to N-1")
	flags.StringVar(&o.Folder, "out", "", "save the campaign in `DIR`, or resume it (default: its own folder in upsim-campaigns)")
	f.output = outputFlag(command, "text", "json")
	return command
}

func (f *fuzzFlags) run(command *cobra.Command, arguments []string) error {
	if err := f.complete(command, arguments); err != nil {
		return err
	}
	progress := &fuzzProgress{out: command.ErrOrStderr(), status: newStatusLine(command.ErrOrStderr())}
	if f.options.For == 0 && f.options.Runs == 0 {
		if f.options.For = time.Minute; f.options.First {
			f.options.For = 10 * time.Minute
		}
		progress.remark = fmt.Sprintf("Searching for at most %.0f min. Set another limit with --for or --runs.", f.options.For.Minutes())
	}
	f.options.WorkerArgs, f.options.Progress = []string{workerCommandName}, progress.show

	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	summary, err := campaign.Run(ctx, f.options)
	progress.status.clear()
	interrupted := errors.Is(err, context.Canceled)
	if summary == nil {
		if interrupted {
			return exitInterrupted
		}
		return err
	}
	if out := command.OutOrStdout(); f.output.value == "json" {
		err = reports.WriteCampaignJSON(out, summary)
	} else {
		err = reports.WriteCampaignText(out, summary, textOptions(out))
	}
	switch {
	case err != nil:
		return err
	case len(summary.Findings) > 0:
		return exitUnexpected
	case interrupted:
		return exitInterrupted
	case summary.Inconclusive > 0:
		return exitInconclusive
	}
	return nil
}

// complete checks the flags, and reads the scenario that they name.
func (f *fuzzFlags) complete(command *cobra.Command, arguments []string) (err error) {
	given, o := command.Flags().Changed, &f.options
	switch {
	case o.Seed == 0:
		return errors.New("--seed must be at least 1")
	case given("runs") && o.Runs < 1:
		return errors.New("--runs must be at least 1")
	case given("for") && o.For <= 0:
		return errors.New("--for must be more than 0")
	case given("workers") && (o.Workers < 1 || o.Workers > mostWorkers):
		return fmt.Errorf("--workers must be from 1 to %d", mostWorkers)
	}
	if given("shard") {
		if o.Shard, err = campaign.ParseShard(f.shard); err != nil {
			return fmt.Errorf("--shard: %w", err)
		}
	}
	if err := f.guests.addTo(&o.Run, &f.input); err != nil {
		return err
	}
	if len(f.input.words(arguments, nil)) > 0 {
		o.Scenario, err = f.input.scenario(arguments)
	}
	return err
}

func fuzzWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: workerCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return campaign.Work(scenarios.Options{Updaters: updaters.All()})
		},
	}
}
