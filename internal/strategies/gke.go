package strategies

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/shell"
)

// gke is the surge upgrade of a node pool.
var gke = &Strategy{
	name: "gke", tool: "GKE", marker: "cloud.google.com/gke-nodepool", hosted: true,
	surge: intstr.FromInt32(1), knobs: Knobs{Surge: true, Unavailable: true},
	setting: func(pool string, pace Pace) string {
		return gkeSetting(pool, "--max-surge-upgrade", strconv.Itoa(pace.Surge), "--max-unavailable-upgrade", strconv.Itoa(pace.Unavailable))
	},

	rounds: zoneByZone, spares: oneForEach, notAwaited: []string{"cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible"},
	retry:        always(5 * time.Second),
	drainTimeout: time.Hour, atDeadline: deletePods,
	patience: "GKE honours budgets and grace periods for an hour only: let the pods leave sooner, or use a blue-green upgrade with a longer soak.",
}

// gkeBlueGreen makes a whole new pool, and keeps the old one until the soak is over.
var gkeBlueGreen = &Strategy{
	name: "gke-blue-green", tool: "GKE", hosted: true,
	unavailable: intstr.FromInt32(1), knobs: Knobs{Unavailable: true},
	adjust: func(p *Pool, pace Pace) Pace { return Pace{Surge: len(p.Nodes), Unavailable: max(pace.Unavailable, 1)} },
	setting: func(pool string, pace Pace) string {
		return gkeSetting(pool, "--enable-blue-green-upgrade", "--standard-rollout-policy", fmt.Sprintf("batch-node-count=%d", pace.Unavailable))
	},

	rounds: inBatches(func(pace Pace) int { return pace.Unavailable }), spares: ahead, markAll: cordon,
	retry:        always(5 * time.Second),
	drainTimeout: time.Hour, soak: time.Hour, atDeadline: deletePods, longestGrace: time.Hour,
	patience: "GKE deletes what is left on the old pool after the soak: let the budget allow an eviction, or move the pod during the soak.",
}

func gkeSetting(pool string, flags ...string) string {
	return shell.Join(append([]string{"gcloud", "container", "node-pools", "update", pool, "--cluster", "CLUSTER"}, flags...)...)
}
