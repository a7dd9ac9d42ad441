package strategies

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/drain"
)

// kops is kops rolling-update cluster.
var kops = &Strategy{
	name: "kops", tool: "kOps", marker: kopsGroupLabel,
	surge: intstr.FromInt32(1), knobs: Knobs{Surge: true, Unavailable: true},
	adjust: func(p *Pool, pace Pace) Pace {
		// Only AWS surges by default. Nodes that name no cloud are taken to be there.
		id := p.Nodes[0].Spec.ProviderID
		if p.ControlPlane || p.MaxSurge == nil && id != "" && !strings.HasPrefix(id, "aws://") {
			pace.Surge = 0
		}
		return pace
	},
	setting: func(pool string, pace Pace) string {
		return fmt.Sprintf("in the InstanceGroup %s, rollingUpdate: {maxSurge: %d, maxUnavailable: %d}", pool, pace.Surge, pace.Unavailable)
	},

	rounds: asListed, spares: ahead,
	markAll: &mark{&corev1.Taint{Key: "kops.k8s.io/scheduled-for-update", Effect: corev1.TaintEffectPreferNoSchedule}},
	retry:   drain.Every(5 * time.Second), waitsForDeadNodes: true,
	drainTimeout: 15 * time.Minute, drainFailure: "failed to drain node",
	joinTimeout: validationTimeout, joinFailure: validationFailure,
	patience:   "If the pods only need more time, give kops rolling-update a longer --drain-timeout.",
	afterDrain: 5 * time.Second, afterRemoval: 15 * time.Second, validate: validateCluster,
}
