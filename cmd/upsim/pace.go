package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/internal/strategies"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

// paceSearch tries one pool setting after another on the same input.
type paceSearch struct {
	input     inputFlags
	batch     batchFlags
	options   scenarios.Options
	arguments []string
	command   *cobra.Command
	// knobs are those that any of the pools has.
	knobs strategies.Knobs
}

// paceTrial is what came of one pace on all seeds.
type paceTrial struct {
	strategies.Pace
	results *reports.Results
	// longest is the slowest seed's time.
	longest time.Duration
}

func paceCommand() *cobra.Command {
	var s paceSearch
	command := &cobra.Command{
		Use:   "pace [SCENARIO]",
		Short: "Find the fastest safe surge and unavailability",
		Long: `Rehearse the update of the nodes at more and more speed, and print the provider's own
setting for the fastest pace at which every seed passes. --max-surge and
--max-unavailable, as numbers, are the most that is tried.
Exit status: 0 if a pace passes, 3 if the best is inconclusive, and 1 if none does.`,
		Example:           `  upsim pace --cluster cluster.json --max-surge 4`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenarioOrFile,
		RunE: func(command *cobra.Command, arguments []string) error {
			s.command, s.arguments = command, arguments
			return s.search()
		},
	}
	s.input.register(command)
	flags := command.Flags()
	flags.Uint64Var(&s.batch.seed, "seed", 0, "the first seed, `N` (default: the scenario's, or 1)")
	flags.IntVar(&s.batch.seeds, "seeds", 5, "run `N` seeds at each pace")
	flags.StringVar(&s.options.Variant, "variant", "", "run the variant `NAME`")
	flags.StringArrayVar(&s.options.Allow, "allow", nil, "accept findings of `INVARIANT[=SUBJECT]` (repeatable)")
	flags.BoolVar(&s.options.Strict, "strict", false, "fail on warnings, such as the outage of a workload that has no budget")
	return command
}

func (s *paceSearch) search() error {
	limits := s.input.nodes
	if err := limits.validate(); err != nil {
		return err
	} else if strings.Contains(limits.maxSurge+limits.maxUnavailable, "%") {
		return errors.New("the limits of a search are numbers of nodes, not percentages")
	}
	s.input.nodes.maxSurge, s.input.nodes.maxUnavailable = "", ""
	usual, err := s.try(strategies.Pace{})
	if err != nil {
		return err
	}
	pools := slices.DeleteFunc(slices.Clone(usual.results.Runs[0].NodePools), func(pool scenarios.NodePool) bool { return pool.ControlPlane })
	if len(pools) == 0 {
		return errors.New("no pool of workers is updated, so there is no pace to find")
	}
	var tried []paceTrial
	// A pace that fails is taken to fail with more nodes away at once, too.
	for _, ladder := range s.ladders(pools, limits) {
		for _, pace := range ladder {
			trial, err := s.try(pace)
			if err != nil {
				return err
			}
			if tried = append(tried, trial); trial.results.Verdict() == scenarios.Failed {
				break
			}
		}
	}
	return s.tell(tried, pools)
}

// ladders has, for each surge that the pools' tools can be given, the paces with more and more nodes unavailable.
func (s *paceSearch) ladders(pools []scenarios.NodePool, limits nodeFlags) (all [][]strategies.Pace) {
	knobs, largest := &s.knobs, 0
	for _, pool := range pools {
		if strategy := strategies.Named(string(pool.Strategy)); strategy != nil {
			knobs.Surge, knobs.Exclusive = knobs.Surge || strategy.Knobs().Surge, knobs.Exclusive || strategy.Knobs().Exclusive
		}
		largest = max(largest, pool.Nodes)
	}
	counts := func(limit string) (counts []int) {
		most, err := strconv.Atoi(limit)
		if err != nil || most > largest {
			most = largest
		}
		for count := 0; count < most; count += max(1, count/2) {
			counts = append(counts, count)
		}
		return append(counts, most)
	}
	for _, surge := range counts(limits.maxSurge) {
		var ladder []strategies.Pace
		for _, unavailable := range counts(limits.maxUnavailable) {
			if surge+unavailable > 0 && (surge == 0 || knobs.Surge && (unavailable == 0 || !knobs.Exclusive && surge+unavailable <= largest)) {
				ladder = append(ladder, strategies.Pace{Surge: surge, Unavailable: unavailable})
			}
		}
		all = append(all, ladder)
	}
	return all
}

// try runs all seeds at a pace. The zero pace is each tool's own.
func (s *paceSearch) try(pace strategies.Pace) (trial paceTrial, err error) {
	input := s.input
	if pace != (strategies.Pace{}) {
		input.nodes.maxUnavailable = strconv.Itoa(pace.Unavailable)
		if s.knobs.Surge {
			input.nodes.maxSurge = strconv.Itoa(pace.Surge)
		}
	}
	scenario, err := input.scenario(s.arguments)
	if err != nil {
		return trial, err
	}
	if s.options.Variant == "" && len(scenario.Variants) > 0 {
		return trial, errors.New("the scenario has variants: choose one with --variant")
	}
	// A hang that the scenario expects is still no safe pace.
	scenario.Expect = scenarios.Expect{}
	for i := range scenario.Variants {
		scenario.Variants[i].Expect = scenarios.Expect{}
	}
	jobs, err := s.batch.jobs(s.command, scenario, func(run *scenarios.Result) []string { return input.words(s.arguments, run) }, []string{s.options.Variant}, s.options)
	if err != nil {
		return trial, err
	}
	runs, err := runAll(jobs, s.command.ErrOrStderr(), false)
	trial = paceTrial{Pace: pace, results: &reports.Results{Runs: runs}}
	for _, run := range runs {
		trial.longest = max(trial.longest, time.Duration(run.OutcomeSeconds-run.StartSeconds)*time.Second)
	}
	return trial, err
}

func (s *paceSearch) tell(tried []paceTrial, pools []scenarios.NodePool) error {
	out := s.command.OutOrStdout()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SURGE\tUNAVAILABLE\tLONGEST\tVERDICT")
	var best *paceTrial
	for i, trial := range tried {
		surge := "-"
		if s.knobs.Surge {
			surge = strconv.Itoa(trial.Surge)
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", surge, trial.Unavailable, trial.longest, reports.Printable(trial.verdict()))
		// Seeds alone make a difference of a few percent, which is not worth more nodes.
		if trial.results.Verdict() != scenarios.Failed && (best == nil || trial.longest < best.longest*95/100) {
			best = &tried[i]
		}
	}
	if best == nil {
		fmt.Fprint(out, "No pace passes. `upsim run` with the same input says why.\n\n")
		return cmp.Or(table.Flush(), error(exitUnexpected))
	}
	limits := fmt.Sprint("unavailable ", best.Unavailable)
	if s.knobs.Surge {
		limits = fmt.Sprintf("surge %d, %s", best.Surge, limits)
	}
	fmt.Fprintf(out, "The fastest pace at which no seed of %d fails is %s: at most %s.\n", s.batch.seeds, limits, best.longest)
	for _, pool := range pools {
		pace := strategies.Pace{Surge: min(best.Surge, pool.Nodes), Unavailable: min(best.Unavailable, pool.Nodes)}
		setting := shell.Join("oc", "patch", "machineconfigpool/"+pool.Name, "--type", "merge", "-p", fmt.Sprintf(`{"spec":{"maxUnavailable":%d}}`, max(1, pace.Unavailable)))
		if strategy := strategies.Named(string(pool.Strategy)); strategy != nil {
			setting = strategy.Setting(pool.Name, pace)
		}
		fmt.Fprintln(out, " ", reports.Printable(setting))
	}
	fmt.Fprintf(out, "Replay: %s\n\n", reports.Printable(best.results.Runs[0].Replay))
	return cmp.Or(table.Flush(), statusOf(best.results.Verdict()))
}

func (t paceTrial) verdict() string {
	for _, run := range t.results.Runs {
		if run.Verdict == scenarios.Failed {
			return fmt.Sprintf("Failed on seed %d: %s", run.Seed, run.Surprises[len(run.Surprises)-1])
		}
	}
	return string(t.results.Verdict())
}
