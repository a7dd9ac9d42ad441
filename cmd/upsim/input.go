package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/scenarios"
)

var nodeUpdates = []string{string(scenarios.RebootNodes), string(scenarios.ReplaceNodes), string(scenarios.LeaveNodes)}

// inputFlags describe a scenario, or change the cluster of a given one.
type inputFlags struct {
	cluster, from         string
	to                    []string
	force                 bool
	nodes, maxUnavailable string
}

func (f *inputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "start from the dump at `PATH`: a file, folder or archive, or - for standard input")
	flags.StringVar(&f.from, "from", "", "install the release at `PATH` first")
	flags.StringArrayVar(&f.to, "to", nil, "update to the release at `PATH` (repeatable)")
	flags.BoolVar(&f.force, "force", false, "update whatever the preconditions say")
	flags.StringVar(&f.nodes, "nodes", "", "`HOW` nodes are updated: reboot (default), replace or none")
	flags.StringVar(&f.maxUnavailable, "max-unavailable", "", "update `N` nodes, or N%, of each worker pool at once")
	completeFlag(command, "nodes", func() []string { return nodeUpdates })
}

func (f *inputFlags) scenario(arguments []string) (scenario *scenarios.Scenario, err error) {
	switch {
	case f.force && len(f.to) == 0:
		return nil, errors.New("--force goes with --to")
	case len(arguments) > 0 && (f.from != "" || len(f.to) > 0):
		return nil, errors.New("a scenario has its own releases: give a scenario, or --from and --to")
	case len(arguments) > 0:
		scenario, err = findScenario(arguments[0])
	case f.from == "" && f.cluster == "":
		return nil, errors.New("there is nothing to update: give a scenario, --from or --cluster")
	default:
		scenario = f.described()
	}
	if err != nil {
		return nil, err
	}
	if err := f.validate(); err != nil {
		return nil, err
	}
	snapshot := f.cluster
	if len(arguments) > 0 && snapshot != "" && snapshot != "-" {
		// Left as it is, the path would be relative to the scenario's file.
		if snapshot, err = filepath.Abs(snapshot); err != nil {
			return nil, fmt.Errorf("--cluster: %w", err)
		}
	}
	f.override(&scenario.Cluster, snapshot)
	for i := range scenario.Variants {
		f.override(&scenario.Variants[i].Cluster, snapshot)
	}
	return scenario, nil
}

func (f *inputFlags) validate() error {
	if f.nodes != "" {
		if err := oneOf("--nodes", f.nodes, nodeUpdates); err != nil {
			return err
		}
	}
	digits, percent := strings.CutSuffix(f.maxUnavailable, "%")
	if count, err := strconv.ParseInt(digits, 10, 32); f.maxUnavailable != "" && (err != nil || count < 1 || percent && count > 100) {
		return fmt.Errorf("--max-unavailable must be a number of nodes from 1, or from 1%% to 100%%, not %q", f.maxUnavailable)
	}
	return nil
}

func (f *inputFlags) override(cluster *scenarios.Cluster, snapshot string) {
	cluster.Snapshot = cmp.Or(snapshot, cluster.Snapshot)
	cluster.Nodes = cmp.Or(scenarios.NodeUpdate(f.nodes), cluster.Nodes)
	if f.maxUnavailable != "" {
		cluster.MaxUnavailable = ptr.To(intstr.Parse(f.maxUnavailable))
	}
}

// words are the arguments and flags that give the same scenario again.
func (f *inputFlags) words(arguments []string) []string {
	var words []string
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			argument = "./" + argument
		}
		words = append(words, argument)
	}
	words = slices.Concat(words, flagWords("--cluster", f.cluster), flagWords("--from", f.from), flagWords("--to", f.to...))
	if f.force {
		words = append(words, "--force")
	}
	return slices.Concat(words, flagWords("--nodes", f.nodes), flagWords("--max-unavailable", f.maxUnavailable))
}

func (f *inputFlags) described() *scenarios.Scenario {
	scenario := &scenarios.Scenario{}
	use := func(path string) string {
		if !slices.ContainsFunc(scenario.Releases, func(release scenarios.Release) bool { return release.Path == path }) {
			scenario.Releases = append(scenario.Releases, scenarios.Release{Path: path})
		}
		return path
	}
	if f.from != "" {
		scenario.Steps = append(scenario.Steps, scenarios.Step{Install: use(f.from)})
	}
	for i, path := range f.to {
		scenario.Steps = append(scenario.Steps, scenarios.Step{AfterUpdate: i > 0, Update: use(path), Force: f.force})
	}
	if len(f.to) == 0 {
		scenario.Steps = append(scenario.Steps, scenarios.Step{UpdateNodes: true})
	}
	return scenario
}

// findScenario reads a file, or else takes the built-in scenario of that name.
func findScenario(name string) (*scenarios.Scenario, error) {
	if info, statErr := os.Stat(name); statErr != nil || info.IsDir() {
		if builtin, err := scenarios.Builtin(name); err == nil {
			return builtin, nil
		}
		if statErr == nil {
			return nil, fmt.Errorf("%s is a folder, and a scenario is one file: give a dump with --cluster, and releases with --from and --to", name)
		}
	}
	scenario, err := scenarios.Load(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is neither a file nor a built-in scenario: `upsim list` shows those", name)
	}
	if err != nil && strings.Contains(err.Error(), "a Scenario begins with") {
		return nil, fmt.Errorf("%w\nIf this is a dump, give it with --cluster", err)
	}
	return scenario, err
}
