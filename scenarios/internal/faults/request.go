package faults

import (
	"strings"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/role"
)

// The faults of API requests.
var (
	APIError    = define("api-error", requestFault(cluster.APIError, "actor", "kind", "verbs", "percent"))
	APIConflict = define("api-conflict", requestFault(cluster.APIConflict, "actor", "kind", "verbs", "percent"))
	APIOutage   = define("api-outage", requestFault(cluster.APIOutage, "actor"))
	LostReply   = define("lost-reply", requestFault(cluster.APILostReply, "actor", "kind", "verbs", "percent"))
)

func requestFault(effect cluster.APIEffect, fields ...string) record {
	// A client that cannot even read sends no write for the fault to strike.
	reaches := func(f Fault, scope Scope) bool {
		return scope.Struck || effect == cluster.APIOutage && (f.Actor == "" || !scope.OfFields)
	}
	return record{fields: fields, traits: Blinds, reaches: reaches, inject: func(t Targets, f Fault) (func(), error) {
		// The kubelet and the operators send requests, though they cannot be restarted.
		if f.Actor != "" && f.Actor != "kubelet" && !strings.HasPrefix(f.Actor, role.OperatorPrefix) {
			if err := t.checkProcess(f.Actor); err != nil {
				return nil, err
			}
		}
		injected := cluster.APIFault{Actor: f.Actor, Kind: f.Kind, Effect: effect, Chance: float64(f.Percent) / 100}
		for _, verb := range f.Verbs {
			injected.Verbs = append(injected.Verbs, kube.Verb(verb))
		}
		return t.Cluster.InjectAPIFault(injected), nil
	}}
}
