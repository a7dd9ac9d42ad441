package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/internal/build"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Tell which build this is",
		Long:              "Tell which build this is. Results record it, since a seed gives the same run only within one build.",
		Example:           "  upsim version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "upsim %s (%s, %s/%s)\n", build.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
