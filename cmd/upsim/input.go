package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/scenarios"
)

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
	if !slices.Contains([]scenarios.NodeUpdate{"", scenarios.RebootNodes, scenarios.ReplaceNodes, scenarios.LeaveNodes}, scenarios.NodeUpdate(f.nodes)) {
		return nil, fmt.Errorf("--nodes must be reboot, replace or none, not %q", f.nodes)
	}
	f.override(&scenario.Cluster)
	for i := range scenario.Variants {
		f.override(&scenario.Variants[i].Cluster)
	}
	return scenario, nil
}

func (f *inputFlags) override(cluster *scenarios.Cluster) {
	cluster.Snapshot = cmp.Or(f.cluster, cluster.Snapshot)
	cluster.Nodes = cmp.Or(scenarios.NodeUpdate(f.nodes), cluster.Nodes)
	if f.maxUnavailable != "" {
		cluster.MaxUnavailable = ptr.To(intstr.Parse(f.maxUnavailable))
	}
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
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		if builtin, err := scenarios.Builtin(name); err == nil {
			return builtin, nil
		}
	}
	scenario, err := scenarios.Load(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is neither a file nor a built-in scenario: `upsim list` shows those", name)
	}
	return scenario, err
}
