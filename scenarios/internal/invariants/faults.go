package invariants

import (
	"slices"
	"time"

	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/sim"
)

// Staleness is how long after a stale-cache fault a cache may still be behind.
const Staleness = 15 * time.Minute

// faultLog is when faults were in force. It is read from the trace only when a
// finding is about to be made.
type faultLog struct {
	read    sim.EventID
	inForce map[faults.Type]int
	healed  map[faults.Type]time.Duration
}

// Disturbed reports whether a fault with that trait was in force at any time since then.
// A control plane with no ready node counts as an API outage.
func (mon *Monitor) Disturbed(since time.Duration, trait faults.Trait) bool {
	if mon.Nodes.headless.Since(since) && faults.Has(faults.APIOutage, trait) {
		return true
	}
	log := &mon.faultLog
	if log.inForce == nil {
		log.inForce, log.healed = map[faults.Type]int{}, map[faults.Type]time.Duration{}
	}
	for last := mon.Moment().Event; log.read < last; {
		log.read++
		switch event := mon.Event(log.read); event.Verb {
		case faults.Started:
			log.inForce[faults.Type(event.Key.Name)]++
		case faults.Healed:
			log.inForce[faults.Type(event.Key.Name)]--
			log.healed[faults.Type(event.Key.Name)] = event.At
		}
	}
	return slices.ContainsFunc(faults.Types(), func(fault faults.Type) bool {
		healed, ever := log.healed[fault]
		return faults.Has(fault, trait) && (log.inForce[fault] > 0 || ever && healed >= since)
	})
}

// Troubled reports whether a fault is in force, or has healed both after an event and within some time.
func (mon *Monitor) Troubled(after sim.EventID, within time.Duration) bool {
	for id := mon.Moment().Event; id > after && mon.Event(id).At >= mon.Now()-within; id-- {
		if mon.Event(id).Verb == faults.Healed {
			return true
		}
	}
	return len(mon.Faults()) > 0
}
