// Package openshift has the invariants of OpenShift's way of updating. They read
// ClusterVersions, ClusterOperators and MachineConfigPools, and share no code
// with the orchestrator, so another that uses those is judged the same way.
package openshift

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// Input is what the run promised of its releases.
type Input struct {
	// Installed is nil on a bare cluster or a dump.
	Installed *payload.Release
	// Releases are all that can be requested.
	Releases []*payload.Release
	// Fresh returns a defect-free install on an API server with no nodes or controllers.
	Fresh func(*payload.Release) (kube.View, error)
	// OverridesWarnOnPatch lets a patch update start despite unmanaged overrides.
	OverridesWarnOnPatch bool
}

// checker is a checker that knows which release is in force.
type checker struct {
	*invariants.Checker
	updates *updates
}

// Check starts the invariants of updates that a ClusterVersion drives.
func Check(mon *invariants.Monitor, in Input) invariants.Updater {
	u := &updates{Monitor: mon, in: in, manifests: map[*payload.Release]map[sim.Key]*payload.Manifest{}}
	u.changed(kube.Change{New: mon.Get(versionKey)})
	if u.target == nil && in.Installed != nil {
		u.earlier = append(u.earlier, in.Installed)
	}
	mon.Watch(versionKind, func(change kube.Change) {
		if change.Latest().GetName() == api.ClusterVersionName {
			u.changed(change)
		}
	})
	mon.OnRequest(func(exchange kube.Exchange) {
		if u.target != nil {
			u.target.requested(exchange)
		}
	})
	u.objector = newObjector(u)

	checker := func(name string) *checker { return &checker{mon.Checker(name), u} }
	blockedNeverStarts(checker(invariants.BlockedNeverStarts))
	ordered(checker(invariants.Ordered))
	acceptedUnlessForbidden(checker(invariants.UpdateFinishes))
	groundedRefusals(checker(invariants.UpdateFinishes))
	deletesOnlyWhatItShould(checker(invariants.Converges))
	converges(checker(invariants.Converges))
	futileWrites(checker(invariants.Quiescent))
	honestStatus(checker(invariants.HonestStatus))
	return u
}

// Manifest implements [invariants.Updater].
func (u *updates) Manifest(key sim.Key) *invariants.Manifest {
	m := u.manifestOf(key)
	if m == nil {
		return nil
	}
	typed, _ := m.Typed.(kube.Object)
	return &invariants.Manifest{File: m.File, Typed: typed, Applied: u.managed(m) && !deletes(m), CreateOnly: createOnly(m), Written: u.target.lastWrite(key)}
}

// FreshInstall implements [invariants.Updater].
func (u *updates) FreshInstall() kube.View {
	if t := u.completed(); t != nil {
		return t.fresh()
	}
	return nil
}
