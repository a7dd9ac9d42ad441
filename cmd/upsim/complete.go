package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
)

func completeFlag(command *cobra.Command, name string, words func() []string) {
	// This fails only on a flag that is not there.
	_ = command.RegisterFlagCompletionFunc(name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return beginningWith(typed, words()), cobra.ShellCompDirectiveNoFileComp
	})
}

func beginningWith(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}

// completeScenarioOrFile leaves the shell to offer files where no built-in scenario fits.
func completeScenarioOrFile(_ *cobra.Command, arguments []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(arguments) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return beginningWith(typed, scenarioNames()), cobra.ShellCompDirectiveDefault
}

func completeBuiltin(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return beginningWith(typed, scenarioNames()), cobra.ShellCompDirectiveNoFileComp
}

func completeVariant(_ *cobra.Command, arguments []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(arguments) > 0 {
		if scenario, err := findScenario(arguments[0]); err == nil {
			names = slices.DeleteFunc(scenario.VariantNames(), func(name string) bool { return name == "" })
		}
	}
	return beginningWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func scenarioNames() (names []string) {
	for _, scenario := range library() {
		names = append(names, scenario.Name)
	}
	return names
}

func defectNames() []string { return namesOf(scenarios.Defects()) }

func allowableNames() []string { return append(namesOf(scenarios.Invariants()), "not-checked") }

func namesOf(entries []scenarios.Entry) (names []string) {
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}
