package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
)

func runCommand() *cobra.Command {
	var input inputFlags
	var batch batchFlags
	var options scenarios.Options
	var guests guestFlags
	var dumpPath, fixesPath string
	command := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Simulate an update and say what broke",
		Long: `Run a scenario (a file, or the name of a built-in one), or the update that the flags describe.

--from is installed on the default cluster, or on --cluster. Each --to is then taken in
turn. With no --to, only the nodes are updated.`,
		Example: `  upsim run --from shop-1.4.0.tgz --to ./shop --via helm -n shop -f values.yaml
  upsim run --from releases/4.19 --to releases/4.20 --seeds 20
  upsim run --cluster must-gather.tar.gz --max-unavailable 2
  upsim run prometheus-outage --variant as-reported`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenarioOrFile,
		RunE: func(command *cobra.Command, arguments []string) error {
			if err := cmp.Or(guests.addTo(&options, &input), batch.baseline.read()); err != nil {
				return err
			}
			scenario, err := input.scenario(arguments)
			if err != nil {
				return err
			}
			variants := scenario.VariantNames()
			if options.Variant != "" {
				variants = []string{options.Variant}
			}
			words := func(run *scenarios.Result) []string {
				return append(input.words(arguments, run), flagWords("--baseline", batch.baseline.path)...)
			}
			jobs, err := batch.jobs(command, scenario, words, variants, options)
			if err != nil {
				return err
			}
			if dumpPath != "" && len(jobs) > 1 {
				return errors.New("--dump holds one run: give one seed, and a --variant if there are several")
			}
			inputs := append([]string{batch.baseline.path}, arguments...)
			if err := cmp.Or(checkOutput("--dump", dumpPath, scenario, inputs), checkOutput("--fixes", fixesPath, scenario, inputs)); err != nil {
				return err
			}
			results, err := batch.run(command, jobs)
			if err != nil {
				return err
			}
			if dumpPath != "" {
				if err := saveDump(dumpPath, results.Runs[0]); err != nil {
					return err
				}
			}
			if fixesPath != "" {
				if err := replaceFile(fixesPath, results.WriteFixes); err != nil {
					return fmt.Errorf("--fixes %s: %w", fixesPath, cmp.Or(errors.Unwrap(err), err))
				}
			}
			return batch.report(command, results, jobs)
		},
	}
	input.register(command)
	batch.register(command)
	guests.register(command)
	registerRunOptions(command, &options, &dumpPath)
	command.Flags().StringVar(&batch.baseline.path, "baseline", "", "fail only on findings that are new or worse than in `RESULTS.json`")
	command.Flags().StringVar(&fixesPath, "fixes", "", "save all fixes in `FILE`, as a script to review and run")
	return command
}

// registerRunOptions adds the flags that run and serve share.
func registerRunOptions(command *cobra.Command, options *scenarios.Options, dumpPath *string) {
	flags := command.Flags()
	flags.StringVar(&options.Variant, "variant", "", "run only the variant `NAME` (default: all of them)")
	flags.StringArrayVar(&options.Defects, "defect", nil, "put the known bug `NAME` back (repeatable)")
	flags.StringArrayVar(&options.Allow, "allow", nil, "accept findings of `INVARIANT[=SUBJECT]`, where * matches anything (repeatable)")
	flags.BoolVar(&options.Strict, "strict", false, "fail on warnings")
	flags.StringVar(dumpPath, "dump", "", "write the final objects to `FILE`, as a List in JSON")
	completeFlag(command, "defect", defectNames)
	completeFlag(command, "allow", allowableNames)
	_ = command.RegisterFlagCompletionFunc("variant", completeVariant) // fails only on a flag that is not there
}
