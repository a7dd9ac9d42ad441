package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/scenarios"
)

var nodeUpdates = []string{
	string(scenarios.RebootNodes), string(scenarios.ReplaceNodes), string(scenarios.LeaveNodes), string(scenarios.KubectlNodes),
	string(scenarios.EKSNodes), string(scenarios.EKSMinimalNodes), string(scenarios.GKENodes), string(scenarios.GKEBlueGreenNodes),
	string(scenarios.AKSNodes), string(scenarios.KarpenterNodes), string(scenarios.ClusterAPINodes), string(scenarios.KOpsNodes), string(scenarios.DetectNodes),
}

// nodeFlags say what the cluster runs, and how its nodes are updated.
type nodeFlags struct {
	strategy, kubernetes     string
	maxSurge, maxUnavailable string
	drainTimeout             span
}

func (f *nodeFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.kubernetes, "kubernetes", "", "the `VERSION` that the cluster runs (default: the dump's, or "+kinds.Newest.String()+")")
	flags.StringVar(&f.strategy, "nodes", "", "`HOW` nodes are updated: "+either(nodeUpdates)+" (default: by their labels; none with --via)")
	flags.StringVar(&f.maxSurge, "max-surge", "", "let each worker pool have `N` nodes, or N%, above its size")
	flags.StringVar(&f.maxUnavailable, "max-unavailable", "", "update `N` nodes, or N%, of each worker pool at once")
	flags.Var(&f.drainTimeout, "drain-timeout", "how long the strategy lets a drain take (default: its own)")
	completeFlag(command, "nodes", func() []string { return nodeUpdates })
}

func (f *nodeFlags) validate() error {
	if f.strategy != "" {
		if err := oneOf("--nodes", f.strategy, nodeUpdates); err != nil {
			return err
		}
	}
	least := int64(1)
	if strings.Trim(f.maxSurge, "0%") != "" {
		least = 0
	}
	return cmp.Or(checkCount("--max-surge", f.maxSurge, 0), checkCount("--max-unavailable", f.maxUnavailable, least), checkVersion("--kubernetes", f.kubernetes))
}

func checkCount(flag, value string, least int64) error {
	digits, percent := strings.CutSuffix(value, "%")
	if count, err := strconv.ParseInt(digits, 10, 32); value != "" && (err != nil || count < least || percent && count > 100) {
		return fmt.Errorf("%s must be a number of nodes from %d, or from %d%% to 100%%, not %q", flag, least, least, value)
	}
	return nil
}

func checkVersion(flag, version string) error {
	if _, err := kinds.ParseModelled(version); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func (f *nodeFlags) override(cluster *scenarios.Cluster) {
	cluster.Nodes = cmp.Or(scenarios.NodeUpdate(f.strategy), cluster.Nodes)
	cluster.Kubernetes = cmp.Or(f.kubernetes, cluster.Kubernetes)
	cluster.DrainTimeout = cmp.Or(scenarios.Duration(f.drainTimeout), cluster.DrainTimeout)
	if f.maxSurge != "" {
		cluster.MaxSurge = new(intstr.Parse(f.maxSurge))
	}
	if f.maxUnavailable != "" {
		cluster.MaxUnavailable = new(intstr.Parse(f.maxUnavailable))
	}
}

func (f *nodeFlags) words() []string {
	return slices.Concat(flagWords("--kubernetes", f.kubernetes), flagWords("--nodes", f.strategy), flagWords("--max-surge", f.maxSurge),
		flagWords("--max-unavailable", f.maxUnavailable), flagWords("--drain-timeout", f.drainTimeout.String()))
}
