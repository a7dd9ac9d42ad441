// Package general has the invariants of any update, whatever applies its
// releases and updates its nodes.
package general

import "github.com/upsim/upsim/scenarios/internal/invariants"

// Start starts them. The monitor must have its updater and node strategy.
func Start(mon *invariants.Monitor) *Hangs {
	uniquePortNames(mon.Checker(invariants.UniquePortNames))
	serviceTargets(mon.Checker(invariants.ServiceTargets))
	available(mon.Checker(invariants.Available))
	recovers(mon.Checker(invariants.Recovers))
	budgetRespected(mon.Checker(invariants.BudgetRespected))
	quiescent(mon.Checker(invariants.Quiescent))
	noCrash(mon.Checker(invariants.NoCrash))
	traffic(mon.Checker(invariants.ServiceTargets))
	storedObjects(mon.Checker(invariants.Converges))
	return updateFinishes(mon.Checker(invariants.UpdateFinishes))
}

// StartOutages starts only those about workloads that go down.
func StartOutages(mon *invariants.Monitor) {
	available(mon.Checker(invariants.Available))
	budgetRespected(mon.Checker(invariants.BudgetRespected))
}
