package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// choice is a flag that takes one of a few words. The first is the default.
type choice struct {
	value string
	words []string
}

func (c *choice) register(command *cobra.Command, name, shorthand, usage string, words ...string) {
	c.value, c.words = words[0], words
	command.Flags().VarP(c, name, shorthand, usage+": "+either(words))
	completeFlag(command, name, func() []string { return words })
}

// outputFlag adds -o to a command.
func outputFlag(command *cobra.Command, formats ...string) *choice {
	var output choice
	output.register(command, "output", "o", "`FORMAT` of the result", formats...)
	return &output
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.words, value) {
		return errors.New("it must be " + either(c.words))
	}
	c.value = value
	return nil
}

func oneOf(flag, value string, words []string) error {
	if !slices.Contains(words, value) {
		return fmt.Errorf("%s must be %s, not %q", flag, either(words), value)
	}
	return nil
}

func either(words []string) string {
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// refuseEmptyValues keeps an unset shell variable, as in --to "$NEXT", from
// turning a run into another that passes.
func refuseEmptyValues(command *cobra.Command, _ []string) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") {
			err = fmt.Errorf("--%s needs a value, and was given an empty one", flag.Name)
		}
	})
	return err
}

// flagWords repeats a flag for each value that is set.
func flagWords(name string, values ...string) []string {
	var words []string
	for _, value := range values {
		if value != "" {
			words = append(words, name, value)
		}
	}
	return words
}

func switchWords(name string, on bool) []string {
	if !on {
		return nil
	}
	return []string{name}
}

// span is a flag that takes a duration above zero. It is empty until it is set.
type span time.Duration

func (s *span) Type() string { return "DURATION" }

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (s *span) Set(value string) error {
	parsed, err := time.ParseDuration(value)
	if *s = span(parsed); err != nil || parsed <= 0 || parsed > 168*time.Hour {
		return errors.New("it must be a duration such as 90s or 10m, of at most 168h")
	}
	return nil
}
