package strategies

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/drain"
)

// kubectl is a script that takes the nodes by name. It runs kubectl drain with
// --ignore-daemonsets, --delete-emptydir-data and --force, reboots, and uncordons.
var kubectl = &Strategy{
	name: "kubectl", tool: "kubectl drain",
	unavailable: intstr.FromInt32(1), knobs: Knobs{Unavailable: true},
	adjust: func(_ *Pool, pace Pace) Pace { return Pace{Unavailable: pace.Unavailable} },
	setting: func(pool string, pace Pace) string {
		return fmt.Sprintf("drain the nodes of %s %d at a time", pool, pace.Unavailable)
	},

	rounds: asListed, renewal: reboot,
	retry: drain.Every(5 * time.Second), waitsForDeadNodes: true,
	drainFailure: "unable to drain node",
	patience:     "If the pods only need more time, give kubectl drain a longer --timeout.",
}
