package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/internal/exact"
)

func buildCommand() *cobra.Command {
	var build exact.Build
	command := &cobra.Command{
		Use:   "build PACKAGE -o PROGRAM",
		Short: "Build a controller as a guest whose runs repeat",
		Long: `Build a main package that calls guest.Main, for --guest and --guest-image.

This is go build with an overlay of your Go's own runtime, in which the seed decides
the order of goroutines, maps and timers. The program has no network, and can start no
other program. The first build compiles every dependency again.`,
		Example: `  upsim build ./cmd/guest -o operator`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if build.Program == "" {
				return errors.New("say where the program goes, with -o PROGRAM")
			}
			build.Package, build.Output = arguments[0], command.ErrOrStderr()
			return build.Run(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVarP(&build.Program, "output", "o", "", "write the program to the file `PROGRAM`")
	flags.StringSliceVar(&build.Tags, "tags", nil, "further build `TAGS`, with commas between them")
	flags.StringVarP(&build.Folder, "directory", "C", "", "run go in `DIR`, the module of the package")
	return command
}
