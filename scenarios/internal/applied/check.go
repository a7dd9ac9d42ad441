package applied

import (
	"cmp"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Check implements [update.Updater].
func (u *Updater) Check(monitor *invariants.Monitor) invariants.Updater {
	u.checker = monitor.Checker(invariants.UpdateFinishes)
	for _, early := range u.unreported {
		u.report(early)
	}
	monitor.AtEnd(u.reviseAdvice)
	u.converges(monitor.Checker(invariants.Converges))
	u.keepsData(monitor.Checker(invariants.KeepsData))
	u.keepsReferences(monitor.Checker(invariants.KeepsReferences))
	return u
}

// Manifest implements [invariants.Updater].
func (u *Updater) Manifest(key sim.Key) *invariants.Manifest {
	m, found := u.current.lookUp(key)
	if !found {
		return nil
	}
	return &invariants.Manifest{File: m.Source, APIVersion: m.Object.GetAPIVersion(), Typed: typedOf(m.Object), Applied: true, Written: u.written[key]}
}

// Dropped implements [invariants.Updater].
func (u *Updater) Dropped(key sim.Key) bool {
	_, had := u.previous.lookUp(key)
	_, has := u.current.lookUp(key)
	return had && !has
}

// applied reports whether the last command brought a new release, and succeeded.
func (u *Updater) applied() bool { return u.current != u.first && u.Outcome() == invariant.Completed }

// FreshInstall implements [invariants.Updater].
func (u *Updater) FreshInstall() kube.View {
	if !u.applied() {
		return nil
	}
	return u.freshInstall(u.current).view
}

// Stalls implements [invariants.Updater].
func (u *Updater) Stalls() (found []invariants.Finding) {
	if u.session == nil {
		return nil
	}
	for _, key := range u.session.waiting {
		f := u.explainWait(key)
		f.Message = invariants.Joined(": ", u.Actor()+" waits for it without end", f.Message)
		found = append(found, f)
	}
	return found
}

// State implements [invariants.Updater].
func (u *Updater) State() (subject, state string) {
	return "Release/" + cmp.Or(u.current, &release{version: "none"}).version, ""
}
