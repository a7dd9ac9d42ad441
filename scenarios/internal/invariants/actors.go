package invariants

import (
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/sim"
)

// orchestrates reports whether an actor may be the orchestrator: whether it is
// anything but the scenario, an operator or a part of the cluster.
func orchestrates(actor string) bool {
	switch actor {
	case "admin", "setup", "fault", "kubelet", "scheduler", "garbage-collector", "api-server", "referee", "clusterrole-aggregator",
		"node-controller", "volume-controller", "deployment-controller", "replicaset-controller", "statefulset-controller",
		"daemonset-controller", "job-controller", "disruption-controller", "endpoints-controller", "namespace-controller":
		return false
	}
	return !strings.HasPrefix(actor, "operator/")
}

// Reserved reports whether an orchestrator of that name would be taken for something else.
func Reserved(actor string) bool { return !orchestrates(actor) }

// The faults that make a component act on old news, and those that also keep it
// from acting or reporting.
var (
	staleFaults    = []string{"stale-cache"}
	blindingFaults = []string{"stale-cache", "api-error", "api-conflict", "api-outage", "lost-reply", "restart"}
)

// staleness is how long after a stale-cache fault a cache may still be behind.
const staleness = 15 * time.Minute

// faultLog is when faults were in force. It is read from the trace only when a
// finding is about to be made.
type faultLog struct {
	read    sim.EventID
	inForce map[string]int
	healed  map[string]time.Duration
}

// disturbed reports whether a fault of one of the types was in force at any time since then.
// A control plane with no ready node counts as an API outage.
func (p *Panel) disturbed(since time.Duration, types []string) bool {
	if p.nodes.headless.since(since) && slices.Contains(types, "api-outage") {
		return true
	}
	log := &p.faultLog
	if log.inForce == nil {
		log.inForce, log.healed = map[string]int{}, map[string]time.Duration{}
	}
	for last := p.moment().event; log.read < last; {
		log.read++
		switch event := p.event(log.read); event.Verb {
		case "FaultStarted":
			log.inForce[event.Key.Name]++
		case "FaultHealed":
			log.inForce[event.Key.Name]--
			log.healed[event.Key.Name] = event.At
		}
	}
	return slices.ContainsFunc(types, func(fault string) bool {
		healed, ever := log.healed[fault]
		return log.inForce[fault] > 0 || ever && healed >= since
	})
}

// excused makes a warning of a finding about the end of a run if a fault is still in force.
func (p *Panel) excused(f finding) finding {
	faults := p.faults()
	if len(faults) == 0 || f.warning {
		return f
	}
	var types []string
	for _, id := range faults {
		types = with(types, p.event(id).Key.Name)
	}
	f.warning = true
	f.message += "; not a violation, since a fault is still in force: " + listed(types)
	f.causes = slices.Concat(f.causes, faults)
	return f
}
