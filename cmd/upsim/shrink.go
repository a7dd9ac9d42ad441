package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

func shrinkCommand() *cobra.Command {
	var options scenarios.Options
	var guests guestFlags
	var out string
	command := &cobra.Command{
		Use:   "shrink SCENARIO",
		Short: "Find the smallest scenario that fails the same way",
		Long: `Take steps, objects and fields out of a failing scenario for as long as it fails the same
way, and print what is left. The result carries its seed and defects.

Without --variant, the first variant that fails is taken. If none does, a violation
that the scenario expects counts as its failure.`,
		Example: `  upsim shrink incident.yaml --seed 17 --out small.yaml
  upsim shrink prometheus-outage --variant as-reported`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if command.Flags().Changed("seed") && options.Seed == 0 {
				return errors.New("--seed must be at least 1")
			}
			if sameFile(arguments[0], out) {
				return errors.New("--out would replace the scenario itself: choose another file")
			}
			if err := guests.addTo(&options, &inputFlags{}); err != nil {
				return err
			}
			scenario, err := findScenario(arguments[0])
			if err != nil {
				return err
			}
			if isInput(out, scenario) {
				return errors.New("--out would replace a file that the scenario reads: choose another")
			}
			file, err := shrunkFile(scenario, options)
			if err != nil {
				return fmt.Errorf("cannot shrink %s: %w", arguments[0], err)
			}
			write := func(w io.Writer) error {
				_, err := w.Write(file)
				return err
			}
			if out == "" {
				return write(command.OutOrStdout())
			}
			if err := replaceFile(out, write); err != nil {
				return fmt.Errorf("--out %s: %w", out, cmp.Or(errors.Unwrap(err), err))
			}
			fmt.Fprintf(command.ErrOrStderr(), "Wrote %d lines to %q.\n", bytes.Count(file, []byte("\n")), out)
			return nil
		},
	}
	guests.register(command)
	flags := command.Flags()
	flags.StringVar(&options.Variant, "variant", "", "shrink this `NAME`d variant of the scenario")
	flags.Uint64Var(&options.Seed, "seed", 0, "the seed, `N`, with which it fails (default: the scenario's, or 1)")
	flags.StringArrayVar(&options.Defects, "defect", nil, "put the known bug `NAME` back (repeatable)")
	flags.StringArrayVar(&options.Allow, "allow", nil, "accept findings of `INVARIANT[=SUBJECT]` (repeatable)")
	flags.StringVar(&out, "out", "", "write the result to `FILE`, not to standard output")
	return command
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func shrunkFile(scenario *scenarios.Scenario, options scenarios.Options) ([]byte, error) {
	variants := scenario.VariantNames()
	if options.Variant != "" {
		variants = []string{options.Variant}
	}
	var candidates, expectingNothing []*scenarios.Scenario
	for _, variant := range variants {
		resolved, err := scenario.Resolve(variant)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, resolved)
		if bare := *resolved; len(bare.Expect.Violations) > 0 {
			bare.Expect = scenarios.Expect{}
			expectingNothing = append(expectingNothing, &bare)
		}
	}
	options.Variant, options.Cache, options.Updaters = "", &scenarios.Cache{}, updaters.All()
	for _, candidate := range slices.Concat(candidates, expectingNothing) {
		shrunk, err := fuzz.Shrink(candidate, options)
		if err == nil {
			return shrunk.Marshal()
		} else if !errors.Is(err, fuzz.ErrNoFailure) {
			return nil, err
		}
	}
	return nil, fuzz.ErrNoFailure
}
