package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
)

var vias = []string{
	string(scenarios.ViaOpenShift), string(scenarios.ViaHelm), string(scenarios.ViaHelm3), string(scenarios.ViaKubectl), string(scenarios.ViaServerSide),
}

// updaterFlags say what applies the releases, and how.
type updaterFlags struct {
	via, namespace, release string
	values, set             []string
	timeout                 span
	forceConflicts, prune   bool
}

func (f *updaterFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.via, "via", "", "the `TOOL` that applies releases: "+either(vias)+" (default: by the input)")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the namespace, `NS`, of the release")
	flags.StringVar(&f.release, "release", "", "Helm's `NAME` for the release (default: the dump's, or the chart's)")
	flags.StringArrayVarP(&f.values, "values", "f", nil, "give the chart the values in `FILE` (repeatable)")
	flags.StringArrayVar(&f.set, "set", nil, "give the chart the value `KEY=VALUE` (repeatable)")
	flags.Var(&f.timeout, "timeout", "how long Helm or kubectl waits (default: 5m for Helm, no limit for kubectl)")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", false, "let a server-side apply take fields from other managers")
	flags.BoolVar(&f.prune, "prune", false, "have kubectl delete what the old release had and the new one lacks")
	completeFlag(command, "via", func() []string { return vias })
}

func (f *updaterFlags) validate() error {
	if f.via == "" {
		return nil
	}
	return oneOf("--via", f.via, vias)
}

func (f *updaterFlags) override(updater *scenarios.Updater) {
	*updater = scenarios.Updater{
		Via: cmp.Or(scenarios.Via(f.via), updater.Via), Namespace: cmp.Or(f.namespace, updater.Namespace), Release: cmp.Or(f.release, updater.Release),
		Values: slices.Concat(updater.Values, f.values), Set: slices.Concat(updater.Set, f.set), Timeout: cmp.Or(scenarios.Duration(f.timeout), updater.Timeout),
		ForceConflicts: f.forceConflicts || updater.ForceConflicts, Prune: f.prune || updater.Prune,
	}
}

// settings are the flags that were given, but for --via.
func (f *updaterFlags) settings() []string {
	return slices.Concat(flagWords("--namespace", f.namespace), flagWords("--release", f.release), flagWords("--values", f.values...), flagWords("--set", f.set...),
		flagWords("--timeout", f.timeout.String()), switchWords("--force-conflicts", f.forceConflicts), switchWords("--prune", f.prune))
}
