package guests

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
	"github.com/upsim/upsim/sim"
)

const (
	// slack is how far a guest on stock Go may run ahead of another guest, and so how
	// late it may hear of what that one did. It cannot tell when its next timer is due.
	slack = time.Second
	// mostLives bounds the processes of a run, each of which takes tens of megabytes.
	mostLives = 64
)

// Host runs the guests of one run. Its Pace must be the kernel's.
type Host struct {
	Kernel  *sim.Kernel
	Cluster *cluster.Cluster
	// Faulty reports whether any fault is in force.
	Faulty func() bool
	// Restarted is told of a guest that ended because the API failed it.
	Restarted func(name, why string)
	// Abort ends the run, because a guest cannot be run.
	Abort func(error)

	guests []*guest
	slots  []*slot
	lives  []*life
}

// Add checks a guest. It returns the function that starts the guest, and starts it again after a restart.
func (h *Host) Add(spec Guest) (start func(*sim.Actor), err error) {
	g, err := newGuest(spec)
	if err != nil {
		return nil, err
	}
	if g.Image == "" {
		h.slots = append(h.slots, &slot{host: h, guest: g})
	} else {
		follow := func(old, pod *corev1.Pod) { h.followPod(g, old, pod) }
		for _, pod := range kube.Pods.List(h.Cluster.View(), "") {
			follow(nil, pod)
		}
		kube.Pods.Watch(h.Cluster.View(), follow)
	}
	h.guests = append(h.guests, g)
	return func(actor *sim.Actor) { g.actor = actor }, nil
}

// Inexact names the guests whose runs may not repeat.
func (h *Host) Inexact() (names []string) {
	for _, g := range h.guests {
		if !g.program.Exact {
			names = append(names, g.Name)
		}
	}
	return names
}

// Unused returns the guests for an image that no pod ever ran.
func (h *Host) Unused() (unused []Guest) {
	for _, g := range h.guests {
		if g.Image != "" && !g.ran {
			unused = append(unused, g.Guest)
		}
	}
	return unused
}

// Close kills every guest.
func (h *Host) Close() {
	for _, l := range slices.Clone(h.lives) {
		l.kill()
	}
}

// Pace runs the guests' clocks up to next, or to the first moment at which one has something to say.
func (h *Host) Pace(next time.Duration) time.Duration {
	now := h.Kernel.Elapsed()
	for _, s := range h.slots {
		if s.tend() {
			next = now
		}
	}
	h.slots = slices.DeleteFunc(h.slots, func(s *slot) bool { return s.gone && s.life == nil })
	for next > now {
		first, second := h.earliest()
		if first == nil || first.wake > next {
			break
		}
		until := min(next, second)
		if !first.guest.program.Exact {
			until = min(next, until+slack)
		}
		next = min(next, first.runUntil(until))
	}
	return next
}

// earliest returns the resting guest that may act first, and when any other may.
func (h *Host) earliest() (first *life, second time.Duration) {
	second = wire.Never
	for _, l := range h.lives {
		switch {
		case !l.resting():
		case first == nil:
			first = l
		case l.wake < first.wake:
			first, second = l, first.wake
		default:
			second = min(second, l.wake)
		}
	}
	return first, second
}

func (h *Host) abort(g *guest, err error) {
	h.Abort(fmt.Errorf("guest %q: %w", g.Name, err))
}
