package main

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upsim/upsim/scenarios"
)

const (
	replacesPools        = "pools"
	replacesOrchestrator = "orchestrator"
)

// guestFlags name the user's own programs. Nothing else makes a run start one.
type guestFlags struct {
	named, images, replaces []string
	account                 string
	podSettings             bool
}

func (f *guestFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.named, "guest", nil, "run your controller, `NAME=PROGRAM`, in virtual time (repeatable)")
	flags.StringArrayVar(&f.images, "guest-image", nil, "run a program, `IMAGE=PROGRAM`, in each pod of that image (repeatable)")
	flags.StringArrayVar(&f.replaces, "replaces", nil, "leave the work of `PART`, pools or orchestrator, to the guests (repeatable)")
	flags.StringVar(&f.account, "guest-account", "", "hold each --guest to the roles of the ServiceAccount `NAMESPACE/NAME`")
	flags.BoolVar(&f.podSettings, "pod-settings", false, "give each --guest-image its container's arguments and environment")
	completeFlag(command, "replaces", func() []string { return []string{replacesPools, replacesOrchestrator} })
}

// addTo puts the guests into a run's options, and tells the input of them.
func (f *guestFlags) addTo(options *scenarios.Options, input *inputFlags) error {
	for _, part := range f.replaces {
		if err := oneOf("--replaces", part, []string{replacesPools, replacesOrchestrator}); err != nil {
			return err
		}
	}
	switch {
	case len(f.replaces) > 0 && len(f.named)+len(f.images) == 0:
		return errors.New("--replaces goes with --guest or --guest-image")
	case f.account != "" && len(f.named) == 0:
		return errors.New("--guest-account goes with --guest")
	case f.podSettings && len(f.images) == 0:
		return errors.New("--pod-settings goes with --guest-image")
	}
	for _, value := range f.named {
		name, program, _ := strings.Cut(value, "=")
		if name == "" || program == "" {
			return fmt.Errorf("--guest must be NAME=PROGRAM, not %q", value)
		}
		options.Guests = append(options.Guests, scenarios.Guest{Name: name, Program: program, ServiceAccount: f.account})
	}
	for _, value := range f.images {
		image, program, _ := strings.Cut(value, "=")
		if image == "" || program == "" {
			return fmt.Errorf("--guest-image must be IMAGE=PROGRAM, not %q", value)
		}
		options.Guests = append(options.Guests, scenarios.Guest{Name: path.Base(image), Program: program, Image: image, PodSettings: f.podSettings})
	}
	if input.hasProgram = len(options.Guests) > 0; input.hasProgram {
		first := &options.Guests[0]
		first.ReplacesPools, first.ReplacesOrchestrator = slices.Contains(f.replaces, replacesPools), slices.Contains(f.replaces, replacesOrchestrator)
	}
	input.forOpenShift = len(options.Defects) > 0 || slices.Contains(f.replaces, replacesOrchestrator)
	return nil
}
