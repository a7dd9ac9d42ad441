package strategies

import (
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/shell"
)

// aks is the rolling upgrade of a node pool, with the undrainable behaviour Schedule.
var aks = &Strategy{
	name: "aks", tool: "AKS", marker: "kubernetes.azure.com/agentpool", hosted: true,
	surge: intstr.FromString("10%"), unavailableRoundsUp: true, knobs: Knobs{Surge: true, Unavailable: true, Exclusive: true},
	setting: func(pool string, pace Pace) string {
		return shell.Join("az", "aks", "nodepool", "update", "--resource-group", "GROUP", "--cluster-name", "CLUSTER", "--name", pool,
			"--max-surge", strconv.Itoa(pace.Surge), "--max-unavailable", strconv.Itoa(pace.Unavailable))
	},

	rounds: inBatches(func(pace Pace) int { return pace.Surge + pace.Unavailable }), spares: buffer, renewal: reimage,
	retry:        always(5 * time.Second),
	drainTimeout: 30 * time.Minute, drainFailure: "UpgradeFailed", uncordonsOnFailure: true,
	patience: "If the pods only need more time, raise the pool's drain timeout: az aks nodepool update --drain-timeout MINUTES.",
}
