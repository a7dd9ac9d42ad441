package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

const mostSeeds = 100_000

// batchFlags say how often and where scenarios run, and how that is reported.
type batchFlags struct {
	seed            uint64
	seeds           int
	backend, output string
	cache           scenarios.Cache
}

type job struct {
	scenario *scenarios.Scenario
	options  scenarios.Options
}

func (f *batchFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "the first seed, `N` (default: the scenario's, or 1)")
	flags.IntVar(&f.seeds, "seeds", 1, "run `N` seeds")
	flags.StringVar(&f.backend, "backend", "memory", "what decides API requests: memory or envtest")
	flags.StringVarP(&f.output, "output", "o", "text", "`FORMAT`: text or json")
}

func (f *batchFlags) jobs(command *cobra.Command, scenario *scenarios.Scenario, variants []string, options scenarios.Options) ([]job, error) {
	if command.Flags().Changed("seed") && f.seed == 0 {
		return nil, errors.New("--seed must be at least 1")
	}
	if f.seeds < 1 || f.seeds > mostSeeds {
		return nil, fmt.Errorf("--seeds must be from 1 to %d; `upsim fuzz` is for more", mostSeeds)
	}
	options.Cache = &f.cache
	var jobs []job
	for _, options.Variant = range variants {
		for i := range f.seeds {
			options.Seed = cmp.Or(f.seed, scenario.Seed, 1) + uint64(i)
			jobs = append(jobs, job{scenario, options})
		}
	}
	return jobs, nil
}

// runAll uses every core. Its error is that of the first job that has one.
func runAll(jobs []job) ([]*scenarios.Result, error) {
	runs, errs := make([]*scenarios.Result, len(jobs)), make([]error, len(jobs))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(jobs) && !failed.Load(); i++ {
		group.Go(func() error {
			errs[i] = guarded(func() (err error) {
				runs[i], err = scenarios.Run(jobs[i].scenario, jobs[i].options)
				return err
			})
			if errs[i] != nil {
				failed.Store(true)
			} else if len(jobs) > 1 {
				runs[i].Objects, runs[i].Trace = nil, nil
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return runs, nil
}

func (f *batchFlags) report(command *cobra.Command, runs []*scenarios.Result) error {
	write := reports.WriteText
	if f.output == "json" {
		write = reports.WriteJSON
	}
	if err := write(command.OutOrStdout(), runs); err != nil {
		return err
	}
	switch reports.Verdict(runs) {
	case scenarios.Failed:
		return exitUnexpected
	case scenarios.Inconclusive:
		return exitInconclusive
	default:
		return nil
	}
}
