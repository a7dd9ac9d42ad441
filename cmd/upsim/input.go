package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

// inputFlags describe a scenario, or change the cluster and the updater of a given one.
type inputFlags struct {
	cluster, from, toKubernetes string
	to                          []string
	force                       bool
	updater                     updaterFlags
	nodes                       nodeFlags
	// forOpenShift is set if another flag is meant for OpenShift's way of applying releases.
	forOpenShift bool
	// hasProgram is set if the user's own program takes part, which needs no other input.
	hasProgram bool
}

func (f *inputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "start from the dump at `PATH`: a file, folder or archive, or - for standard input")
	flags.StringVar(&f.from, "from", "", "install the chart, manifests or payload at `PATH` first")
	flags.StringArrayVar(&f.to, "to", nil, "update to the release at `PATH` (repeatable)")
	flags.BoolVar(&f.force, "force", false, "update whatever OpenShift's preconditions say")
	flags.StringVar(&f.toKubernetes, "to-kubernetes", "", "take the control plane to `VERSION`, after --from and before --to and the nodes")
	f.updater.register(command)
	f.nodes.register(command)
}

func (f *inputFlags) scenario(arguments []string) (scenario *scenarios.Scenario, err error) {
	switch {
	case f.force && len(f.to) == 0:
		return nil, errors.New("--force goes with --to")
	case len(arguments) > 0 && (f.from != "" || len(f.to) > 0):
		return nil, errors.New("a scenario has its own releases: give a scenario, or --from and --to")
	case len(arguments) > 0 && f.toKubernetes != "":
		return nil, errors.New("a scenario has its own steps: give it a step `kubernetes`, in place of --to-kubernetes")
	case len(arguments) > 0:
		scenario, err = findScenario(arguments[0])
	case f.from == "" && f.cluster == "" && (!f.hasProgram || len(f.to) > 0):
		return nil, errors.New("there is nothing to update: give a scenario, --from or --cluster")
	case f.from == "" && len(f.to) == 0 && len(f.updater.settings()) > 0:
		return nil, fmt.Errorf("%s is for a release: give one with --to", f.updater.settings()[0])
	default:
		scenario = f.described()
	}
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(f.updater.validate(), f.nodes.validate(), checkVersion("--to-kubernetes", f.toKubernetes)); err != nil {
		return nil, err
	}
	if len(scenario.Steps)+len(scenario.Variants) == 0 {
		if !f.hasProgram {
			return nil, scenario.Validate()
		}
		scenario.Steps = []scenarios.Step{{UpdateNodes: true}}
	}
	snapshot, updater := f.cluster, f.updater
	if len(arguments) > 0 {
		// Left as they are, the paths would be relative to the scenario's file.
		snapshot, updater.values = absolute(snapshot), slices.Clone(updater.values)
		for i, path := range updater.values {
			updater.values[i] = absolute(path)
		}
	}
	scenario.Cluster.Snapshot = cmp.Or(snapshot, scenario.Cluster.Snapshot)
	f.nodes.override(&scenario.Cluster)
	updater.override(&scenario.Updater)
	for i := range scenario.Variants {
		variant := &scenario.Variants[i]
		variant.Cluster.Snapshot = cmp.Or(snapshot, variant.Cluster.Snapshot)
		f.nodes.override(&variant.Cluster)
		updater.override(&variant.Updater)
	}
	return scenario, nil
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" && path != "-" {
		return full
	}
	return path
}

// words are the arguments and flags that give the same scenario again. With a
// run, they name the updater and the node strategy that were chosen for it.
func (f *inputFlags) words(arguments []string, run *scenarios.Result) []string {
	var words []string
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			argument = "./" + argument
		}
		words = append(words, argument)
	}
	via, nodes := f.updater.via, f.nodes
	if len(arguments) == 0 && run != nil {
		if f.from != "" || len(f.to) > 0 {
			via = cmp.Or(via, run.Updater)
		}
		if nodes.strategy = cmp.Or(nodes.strategy, string(f.defaultNodes())); nodes.strategy == string(scenarios.DetectNodes) && slices.Contains(nodeUpdates, run.NodeStrategy) {
			nodes.strategy = run.NodeStrategy
		}
	}
	return slices.Concat(words, flagWords("--cluster", f.cluster), flagWords("--from", f.from), flagWords("--to", f.to...), switchWords("--force", f.force),
		flagWords("--to-kubernetes", f.toKubernetes), flagWords("--via", via), f.updater.settings(), nodes.words())
}

func (f *inputFlags) described() *scenarios.Scenario {
	scenario := &scenarios.Scenario{Cluster: scenarios.Cluster{Nodes: f.defaultNodes()}}
	use := func(path string) string {
		if !slices.ContainsFunc(scenario.Releases, func(release scenarios.Release) bool { return release.Path == path }) {
			scenario.Releases = append(scenario.Releases, scenarios.Release{Path: path})
		}
		return path
	}
	if f.from != "" {
		scenario.Steps = append(scenario.Steps, scenarios.Step{Install: use(f.from)})
	}
	if f.toKubernetes != "" {
		scenario.Steps = append(scenario.Steps, scenarios.Step{Kubernetes: f.toKubernetes})
	}
	for i, path := range f.to {
		scenario.Steps = append(scenario.Steps, scenarios.Step{AfterUpdate: i > 0, Update: use(path), Force: f.force})
	}
	if len(f.to) == 0 {
		scenario.Steps = append(scenario.Steps, scenarios.Step{UpdateNodes: true})
	}
	isPayload := func(release scenarios.Release) bool { return manifest.IsPayload(release.Path) }
	if len(scenario.Releases) > 0 && !f.forOpenShift && !f.force && !slices.ContainsFunc(scenario.Releases, isPayload) {
		scenario.Updater.Via = scenarios.DetectVia
	}
	return scenario
}

// defaultNodes leaves the nodes alone where the user names a tool that does.
func (f *inputFlags) defaultNodes() scenarios.NodeUpdate {
	switch {
	case f.updater.via != "" && f.updater.via != string(scenarios.ViaOpenShift):
		return scenarios.LeaveNodes
	case f.cluster != "":
		return scenarios.DetectNodes
	}
	return scenarios.RebootNodes
}

// findScenario reads a file, or else takes the built-in scenario of that name.
func findScenario(name string) (*scenarios.Scenario, error) {
	if info, statErr := os.Stat(name); statErr != nil || info.IsDir() {
		if builtin, err := updaters.Builtin(name); err == nil {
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

// library has all built-in scenarios, by name.
func library() []*scenarios.Scenario {
	return slices.SortedFunc(slices.Values(slices.Concat(scenarios.Library(), updaters.Library())), func(a, b *scenarios.Scenario) int { return cmp.Compare(a.Name, b.Name) })
}
