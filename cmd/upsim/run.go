package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
)

func runCommand() *cobra.Command {
	var input inputFlags
	var batch batchFlags
	var options scenarios.Options
	var dumpPath string
	command := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Simulate an update and say what broke",
		Long: `Run a scenario (a file, or the name of a built-in one), or the update that the flags describe.

--from is installed on the default cluster, or on --cluster. Each --to is then taken in
turn. With no --to, only the nodes are updated.`,
		Example: `  upsim run --from releases/4.19 --to releases/4.20 --seeds 20
  upsim run --cluster must-gather.tar.gz --max-unavailable 2
  upsim run prometheus-outage --variant as-reported`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenarioOrFile,
		RunE: func(command *cobra.Command, arguments []string) error {
			scenario, err := input.scenario(arguments)
			if err != nil {
				return err
			}
			variants := scenario.VariantNames()
			if options.Variant != "" {
				variants = []string{options.Variant}
			}
			jobs, err := batch.jobs(command, scenario, input.words(arguments), variants, options)
			if err != nil {
				return err
			}
			if dumpPath != "" && len(jobs) > 1 {
				return errors.New("--dump holds one run: give one seed, and a --variant if there are several")
			}
			if err := checkDump(dumpPath, scenario, arguments); err != nil {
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
			return batch.report(command, results, jobs)
		},
	}
	input.register(command)
	batch.register(command)
	registerRunOptions(command, &options, &dumpPath)
	return command
}

// registerRunOptions adds the flags that run and serve share.
func registerRunOptions(command *cobra.Command, options *scenarios.Options, dumpPath *string) {
	flags := command.Flags()
	flags.StringVar(&options.Variant, "variant", "", "run only the variant `NAME` (default: all of them)")
	flags.StringArrayVar(&options.Defects, "defect", nil, "put the known bug `NAME` back (repeatable)")
	flags.StringArrayVar(&options.Allow, "allow", nil, "accept findings of `INVARIANT[=SUBJECT]` (repeatable)")
	flags.BoolVar(&options.Strict, "strict", false, "fail on warnings")
	flags.StringVar(dumpPath, "dump", "", "write the final objects to `FILE`, as a List in JSON")
	completeFlag(command, "defect", defectNames)
	completeFlag(command, "allow", allowableNames)
	_ = command.RegisterFlagCompletionFunc("variant", completeVariant) // fails only on a flag that is not there
}
