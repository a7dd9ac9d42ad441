// Package guests runs real programs in virtual time. Each is a child in lockstep
// with the kernel: only one of the two runs at any moment.
package guests

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/guests/child"
	"github.com/upsim/upsim/sim"
)

// Guest is a controller of your own, as you ship it, that runs in virtual time.
// Package github.com/upsim/upsim/sim/guest wraps it. It runs on this
// machine: replace the host commands, signals and files that it would use on a node.
type Guest struct {
	// Name is what faults and the trace call it.
	Name string `json:"name"`
	// Program is the path of an executable that calls guest.Main, and Args are its arguments.
	Program string   `json:"program,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Func, in place of a Program, is what guest.Func returned.
	Func func(io.ReadWriter) `json:"-"`

	// Image, if set, runs the guest in each pod that has a container of that image, for
	// as long as the container runs, and with the pod's ServiceAccount. An image
	// with no tag or digest stands for all of its versions.
	Image string `json:"image,omitempty"`
	// PodSettings passes that container's arguments and environment on.
	PodSettings bool `json:"podSettings,omitempty"`
	// ServiceAccount, as NAMESPACE/NAME, holds a guest with no Image to that account's
	// roles. Without it, the guest may do anything.
	ServiceAccount string `json:"serviceAccount,omitempty"`

	// ReplacesPools and ReplacesOrchestrator mean what they do for a Controller.
	ReplacesPools        bool `json:"replacesPools,omitempty"`
	ReplacesOrchestrator bool `json:"replacesOrchestrator,omitempty"`
}

// guest is a Guest in one run.
type guest struct {
	Guest
	program child.Program
	// actor is its present life as faults know it. It is nil before the first.
	actor *sim.Actor
	// ran is set once it has been started anywhere.
	ran bool
	// lines counts what it has logged.
	lines int
}

func newGuest(spec Guest) (g *guest, err error) {
	g = &guest{Guest: spec}
	namespace, account, _ := strings.Cut(spec.ServiceAccount, "/")
	switch {
	case (spec.Program == "") == (spec.Func == nil):
		return nil, errors.New("it needs either a Program or a Func")
	case spec.Func != nil && len(spec.Args) > 0:
		return nil, errors.New("a Func takes no Args")
	case spec.ServiceAccount != "" && spec.Image != "":
		return nil, errors.New("it runs for an image, and so has its pod's ServiceAccount")
	case spec.ServiceAccount != "" && (namespace == "" || account == ""):
		return nil, fmt.Errorf("the ServiceAccount must be NAMESPACE/NAME, not %q", spec.ServiceAccount)
	case spec.Program != "":
		g.program, err = child.Inspect(spec.Program)
	}
	return g, err
}

// runsImage reports whether the guest is the program of an image.
func (g *guest) runsImage(image string) bool {
	version, matches := strings.CutPrefix(image, g.Image)
	return g.Image != "" && matches && (version == "" || strings.ContainsAny(version[:1], ":@") && !strings.Contains(version, "/"))
}

// Flags returns those of `upsim run` that give the guest again, if it is a program.
func (g Guest) Flags() []string {
	flags := []string{"--guest", g.Name + "=" + g.Program}
	if g.Image != "" {
		flags = []string{"--guest-image", g.Image + "=" + g.Program}
	}
	add := func(set bool, words ...string) {
		if set {
			flags = append(flags, words...)
		}
	}
	add(g.PodSettings, "--pod-settings")
	add(g.ServiceAccount != "", "--guest-account", g.ServiceAccount)
	add(g.ReplacesPools, "--replaces", "pools")
	add(g.ReplacesOrchestrator, "--replaces", "orchestrator")
	return flags
}
