package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

func replayCommand() *cobra.Command {
	var batch batchFlags
	command := &cobra.Command{
		Use:   "replay [NAME...]",
		Short: "Replay publicly reported bugs, and their fixes",
		Long: `Run every variant of the built-in scenarios, or of those named.

A variant passes if it goes as it declares: as-reported must show the bug, and fixed must not.`,
		Example: `  upsim replay
  upsim replay prometheus-outage --report report
  upsim replay --seeds 50 -o junit > junit.xml`,
		ValidArgsFunction: completeBuiltin,
		RunE: func(command *cobra.Command, names []string) error {
			chosen, err := builtins(names)
			if err != nil {
				return err
			}
			var jobs []job
			for _, scenario := range chosen {
				more, err := batch.jobs(command, scenario, func(*scenarios.Result) []string { return []string{scenario.Name} }, scenario.VariantNames(), scenarios.Options{})
				if err != nil {
					return err
				}
				jobs = append(jobs, more...)
			}
			results, err := batch.run(command, jobs)
			if err != nil {
				return err
			}
			return batch.report(command, results, jobs)
		},
	}
	batch.register(command)
	return command
}

func builtins(names []string) ([]*scenarios.Scenario, error) {
	if len(names) == 0 {
		return library(), nil
	}
	var chosen []*scenarios.Scenario
	for i, name := range names {
		scenario, err := updaters.Builtin(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names[:i], name) {
			chosen = append(chosen, scenario)
		}
	}
	return chosen, nil
}
