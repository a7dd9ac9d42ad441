package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

const mostSeeds = 100_000

// batchFlags say how often and where scenarios run, and how that is reported.
type batchFlags struct {
	seed     uint64
	seeds    int
	backend  choice
	output   *choice
	verbose  bool
	folder   string
	cache    scenarios.Cache
	baseline baseline
}

// job is one run to be made.
type job struct {
	scenario *scenarios.Scenario
	options  scenarios.Options
	// words give the scenario to `upsim run`, once there is a run or before.
	words func(*scenarios.Result) []string
}

func (f *batchFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "the first seed, `N` (default: the scenario's, or 1)")
	flags.IntVar(&f.seeds, "seeds", 1, "run `N` seeds")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print each event as it happens, to standard error")
	reportFlag(command, &f.folder)
	f.backend.register(command, "backend", "", "`WHAT` decides API requests", "memory", "envtest")
	f.output = outputFlag(command, "text", "json", "junit", "markdown")
}

func (f *batchFlags) jobs(command *cobra.Command, scenario *scenarios.Scenario, words func(*scenarios.Result) []string, variants []string, options scenarios.Options) ([]job, error) {
	first := cmp.Or(f.seed, scenario.Seed, 1)
	switch {
	case command.Flags().Changed("seed") && f.seed == 0:
		return nil, errors.New("--seed must be at least 1")
	case f.seeds < 1 || f.seeds > mostSeeds:
		return nil, fmt.Errorf("--seeds must be from 1 to %d; `upsim fuzz` is for more", mostSeeds)
	case uint64(f.seeds-1) > math.MaxUint64-first:
		return nil, fmt.Errorf("there are not %d seeds from %d on: give a smaller --seed", f.seeds, first)
	}
	options.Cache, options.Updaters = &f.cache, updaters.All()
	var jobs []job
	for _, options.Variant = range variants {
		if f.baseline.path != "" {
			options.Known = f.baseline.knownIn(options.Variant)
		}
		for i := range f.seeds {
			options.Seed = first + uint64(i)
			jobs = append(jobs, job{scenario, options, words})
		}
	}
	return jobs, nil
}

// replay is the command that runs this job alone.
func (j job) replay(run *scenarios.Result) string {
	o := j.options
	words := slices.Concat([]string{"upsim", "run"}, j.words(run), flagWords("--variant", o.Variant),
		flagWords("--seed", strconv.FormatUint(o.Seed, 10)), flagWords("--defect", o.Defects...), flagWords("--allow", o.Allow...))
	for _, guest := range o.Guests {
		words = append(words, guest.Flags()...)
	}
	if o.Strict {
		words = append(words, "--strict")
	}
	if o.Backend != nil {
		words = append(words, "--backend", o.Backend.Name())
	}
	return shell.Join(words...)
}

func (f *batchFlags) run(command *cobra.Command, jobs []job) (*reports.Results, error) {
	if err := checkReportFolder(f.folder); err != nil {
		return nil, err
	}
	var backend cluster.Backend
	if f.backend.value == "envtest" {
		var err error
		if backend, err = live.Envtest(live.Options{Progress: command.ErrOrStderr()}); err != nil {
			return nil, err
		}
	}
	for i := range jobs {
		jobs[i].options.Backend = backend
	}
	runs, err := runAll(jobs, command.ErrOrStderr(), f.verbose)
	if err != nil {
		return nil, err
	}
	tryFixes(jobs, runs, command.ErrOrStderr())
	return &reports.Results{Runs: runs, Gone: f.baseline.gone(runs)}, nil
}

func (f *batchFlags) report(command *cobra.Command, results *reports.Results, jobs []job) error {
	if err := errors.Join(saveReport(command, f.folder, results, jobs), writeResults(command, results, f.output.value)); err != nil {
		return err
	}
	return statusOf(results.Verdict())
}

func writeResults(command *cobra.Command, results *reports.Results, format string) error {
	switch out := command.OutOrStdout(); format {
	case "json":
		return results.WriteJSON(out)
	case "junit":
		return results.WriteJUnit(out)
	case "markdown":
		return results.WriteMarkdown(out)
	default:
		return results.WriteText(out, textOptions(out))
	}
}

func statusOf(verdict scenarios.Verdict) error {
	switch verdict {
	case scenarios.Failed:
		return exitUnexpected
	case scenarios.Inconclusive:
		return exitInconclusive
	default:
		return nil
	}
}
