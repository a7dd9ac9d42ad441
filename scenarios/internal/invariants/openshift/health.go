package openshift

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

func unavailable(operator kube.Object) bool {
	return conditionOf(operator, api.Available).status != isTrue
}

func degraded(operator kube.Object) bool {
	return conditionOf(operator, api.Degraded).status != isFalse
}

// operatorTrouble says why an update cannot pass an operator, or nothing if it can.
func operatorTrouble(m *payload.Manifest, operator kube.Object) string {
	missing := unreported(m, operator)
	switch {
	case len(list(m.Object, "status", "versions")) == 0:
		return "has no status.versions in " + m.File
	case conditionOf(operator, api.Available).status == isFalse:
		return "is not available" + conditionOf(operator, api.Available).account()
	case conditionOf(operator, api.Degraded).status == isTrue:
		return "is degraded" + conditionOf(operator, api.Degraded).account()
	case len(missing) > 0:
		return "has not reported " + invariants.Listed(missing)
	case unavailable(operator) || degraded(operator):
		return "has not reported its health"
	}
	return ""
}
