package runner

import (
	"fmt"

	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/guests"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

func (r *run) addGuests() error {
	r.guests = guests.Host{
		Kernel: r.kernel, Cluster: r.cluster, Abort: r.refuse,
		Faulty: func() bool { return len(r.faults.InForce()) > 0 },
		Restarted: func(name, why string) {
			r.warn(invariants.Guest, "Component/"+name, "ended after the API had failed it, and was started again: "+why)
		},
	}
	for _, spec := range r.options.Guests {
		if r.nameTaken(spec.Name) {
			return fmt.Errorf("guest %q: it needs a name that no other part of the cluster has", spec.Name)
		}
		if spec.ReplacesOrchestrator && r.appliesManifests() {
			return fmt.Errorf("guest %q: only OpenShift's orchestrator can be replaced, and this update is by %s", spec.Name, r.updater.Actor())
		}
		start, err := r.guests.Add(spec)
		if err != nil {
			return fmt.Errorf("guest %q: %w", spec.Name, err)
		}
		own := r.processes.Add(process.New(r.kernel, spec.Name, role.Updater))
		r.startOrHold(spec.ReplacesOrchestrator, func() { own.Start(start) })
	}
	return nil
}

// guestsWithAccounts names those that RBAC applies to.
func (r *run) guestsWithAccounts() (names []string) {
	for _, spec := range r.options.Guests {
		if spec.Image != "" || spec.ServiceAccount != "" {
			names = append(names, spec.Name)
		}
	}
	return names
}
