package invariants

import (
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/sim"
)

const (
	// chainReach bounds the walk back from an event: a drain's chain goes back
	// through every node before it.
	chainReach = 40
	// chainLines and causeLines bound what is shown of one chain and of a finding.
	chainLines = 4
	causeLines = 12
)

// Chain returns the events, each with those of its causes that a reader needs.
// It leaves out bookkeeping, and stops at an act that explains itself.
func (mon *Monitor) Chain(ids ...sim.EventID) []sim.EventID {
	var kept []sim.EventID
	for _, id := range ids {
		for step, lines := 0, 0; id != 0 && step < chainReach && lines < chainLines; step++ {
			event := mon.Event(id)
			if step > 0 && id <= mon.Began.Event {
				break
			}
			if step == 0 || Telling(event) {
				kept = append(kept, id)
				lines++
				if origin(event) {
					break
				}
			}
			id = event.Cause
		}
	}
	return kept
}

// Telling reports whether an event is more than bookkeeping.
func Telling(event sim.Event) bool {
	switch kube.Verb(event.Verb) {
	case kube.UpdateStatus, kube.PatchStatus:
		return event.Key.Kind == kube.Nodes.Kind
	case kube.Bind:
		return false
	}
	return event.Key.Kind != kube.EndpointSlices.Kind
}

// origin reports whether an event needs no further cause: a fault, or a write
// to something other than what controllers make.
func origin(event sim.Event) bool {
	switch event.Key.Kind {
	case "", kube.Pods.Kind, kube.ReplicaSets.Kind, kube.ControllerRevisions.Kind, kube.Claims.Kind, kube.Volumes.Kind:
		return false
	case kube.Nodes.Kind:
		return event.Verb == string(kube.Update) || event.Verb == string(kube.Patch)
	}
	return event.Code != 0 || event.Key.Kind == faults.Kind
}

// merged puts events in order, each once. Of too many it keeps both ends.
func merged(ids []sim.EventID) []sim.EventID {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id sim.EventID) bool { return id == 0 })
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) > causeLines {
		ids = slices.Delete(ids, causeLines*2/3, len(ids)-causeLines/3)
	}
	if len(ids) == 0 {
		return nil
	}
	return ids
}
