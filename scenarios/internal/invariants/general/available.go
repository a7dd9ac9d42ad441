package general

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/invariant"
)

// shortfall is a time in which a workload has too few serving pods.
type shortfall struct {
	since time.Duration
	// floor is how many it should have had. A shortfall with no floor to break is downtime.
	floor, replicas, fewest int
	losses                  []invariants.Loss
}

// available holds when a workload with two or more replicas always has one
// serving, or as many as the input promised.
func available(c *invariants.Checker) {
	shortfalls := map[*invariants.Workload]*shortfall{}
	for _, w := range c.Workloads.All() {
		if w.Replicas == 0 || w.Retired {
			continue
		}
		c.Checked(w.Subject)
		if floor, _ := c.Floor(w); w.Serving < min(max(floor, 1), w.Replicas) {
			a := c.Workloads.Diagnose(w)
			c.Report(invariants.Finding{
				Warning: true, Subject: w.Subject, Topic: "before", Advice: advice.ForPod(a), Causes: a.Causes,
				Message: invariants.Joined(": ", fmt.Sprintf("had %d of %d pods ready before the update", w.Serving, w.Replicas), a.Words),
			})
		}
	}
	c.Workloads.OnCount = append(c.Workloads.OnCount, func(w *invariants.Workload) {
		if w.Proven > 0 && !w.Old {
			c.Checked(w.Subject)
		}
		floor := floorInForce(c.Monitor, w)
		short := !w.Retired && w.Proven > 0 && w.Serving < max(floor, 1)
		if shortfalls[w] != nil && (!short || floor != shortfalls[w].floor) {
			reportShortfall(c, w, shortfalls[w], false)
			delete(shortfalls, w)
		}
		if short && shortfalls[w] == nil {
			shortfalls[w] = &shortfall{since: c.Now(), floor: floor, replicas: w.Replicas, fewest: w.Replicas}
		}
		if s := shortfalls[w]; s != nil && w.Serving < s.fewest {
			s.fewest, s.losses = w.Serving, slices.Clone(w.Losses)
		}
	})
	c.AtEnd(func() {
		for _, w := range c.Workloads.All() {
			if shortfalls[w] != nil {
				reportShortfall(c, w, shortfalls[w], true)
			}
		}
	})
}

// floorInForce is how many pods a workload must have serving. It cannot owe
// more than it has replicas, or than it has ever had up at once.
func floorInForce(mon *invariants.Monitor, w *invariants.Workload) int {
	floor, promised := mon.Floor(w)
	switch {
	case promised && min(floor, w.Replicas) <= w.Proven:
		return min(floor, w.Replicas)
	case !promised && w.Proven >= 2:
		return 1
	}
	return 0
}

func reportShortfall(c *invariants.Checker, w *invariants.Workload, s *shortfall, toTheEnd bool) {
	// Two writes of one instant have no order that a client could see. A guard
	// pod is there to be evicted, and recovers reports a bare pod that is lost.
	if s.since == c.Now() && !toTheEnd || s.floor == 0 && w.Bare() && (w.Guard || toTheEnd) {
		return
	}
	if s.floor == 0 && !toTheEnd && c.ServesOneNode != nil && c.ServesOneNode(w.Key) {
		return
	}
	length := "for " + invariants.Lasting(c.Now()-s.since)
	if toTheEnd {
		length += ", to the end of the run"
	}
	f := invariants.Finding{Warning: s.floor == 0, Subject: w.Subject, Since: &s.since, Weight: c.Now() - s.since, Causes: c.CausesOf(s.losses)}
	switch {
	case s.replicas == 1:
		f.Message = "its only replica was down " + length
	case s.floor > 1:
		f.Message = fmt.Sprintf("had fewer than the promised %d of %d pods ready %s, and as few as %d", s.floor, s.replicas, length, s.fewest)
	default:
		f.Message = fmt.Sprintf("none of its %d replicas was ready %s", s.replicas, length)
	}
	f.Message = invariants.Joined(": ", f.Message, invariants.TellLosses(s.losses))
	if nodes := invariants.LostNodes(s.losses); len(nodes) > 0 {
		f.Node = nodes[len(nodes)-1]
	}
	var said []string
	if len(s.losses) > 0 {
		for _, trouble := range c.Workloads.TroublesSince(w, s.losses[0].Event) {
			f.Causes, said = append(f.Causes, trouble.ID), append(said, trouble.Note)
		}
	}
	f.Advice, f.Edits = advice.ForOutage(c.Monitor, w, s.replicas, s.losses, advice.ForMessage(strings.Join(said, "\n")))
	f.Outage = &invariant.Outage{Replicas: s.replicas, FewestReady: s.fewest, Why: advice.WhyDown(c.Monitor, w, s.replicas, s.losses)}
	c.Report(f)
}
