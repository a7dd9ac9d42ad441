package strategies

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/karpenter"
)

// karpenterDrift is how Karpenter replaces nodes that a new image has made drift.
// Its pace and its deadline are the NodePool's, unless the pool overrides them.
var karpenterDrift = &Strategy{
	name: "karpenter", tool: "Karpenter", marker: karpenter.PoolLabel, hosted: true, together: true,
	unavailable: intstr.FromString(karpenter.DefaultBudget), unavailableRoundsUp: true, knobs: Knobs{Unavailable: true},
	adjust: func(_ *Pool, pace Pace) Pace { return Pace{Unavailable: pace.Unavailable} },
	setting: func(pool string, pace Pace) string {
		return fmt.Sprintf("in the NodePool %s, a disruption budget of {nodes: \"%d\"}", pool, pace.Unavailable)
	},

	rounds: asListed, flow: drift,
	retry: func(_ error, refusals int) time.Duration {
		return min(100*time.Millisecond<<min(refusals-1, 7), 10*time.Second)
	},
	awaitsDetach: true, atDeadline: deletePods, joinTimeout: karpenter.RegistrationTimeout,
	patience: "A NodePool's terminationGracePeriod overrides disruption budgets and " + karpenter.DoNotDisrupt + ". Raise it, or remove it if the pod must never be stopped.",
}
