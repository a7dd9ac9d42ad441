package strategies

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/shell"
)

const eksMostUnavailable = 100

// eks is the DEFAULT update strategy of a managed node group.
var eks = &Strategy{
	name: "eks", tool: "EKS", marker: "eks.amazonaws.com/nodegroup", hosted: true, together: true,
	unavailable: intstr.FromInt32(1), knobs: Knobs{Unavailable: true},
	adjust: func(p *Pool, pace Pace) Pace {
		pace.Unavailable = min(max(pace.Unavailable, 1), eksMostUnavailable)
		if p.MaxSurge == nil {
			pace.Surge = max(pace.Unavailable, 2*len(p.zones()))
		}
		return pace
	},
	setting: eksSetting("DEFAULT"),

	rounds: atRandom, spares: ahead, markAll: cordon,
	retry: always(5 * time.Second), untilEmpty: true,
	drainTimeout: 15 * time.Minute, drainFailure: "PodEvictionFailure",
	joinTimeout: 15 * time.Minute, joinFailure: "NodeCreationFailure",
	patience:   "EKS has no setting for a longer drain: make the pods leave sooner, or drain the node yourself first.",
	afterDrain: time.Minute,
}

// eksMinimal removes each node before it makes another.
var eksMinimal = func() *Strategy {
	s := *eks
	s.name, s.marker, s.setting = "eks-minimal", "", eksSetting("MINIMAL")
	s.adjust = func(_ *Pool, pace Pace) Pace { return Pace{Unavailable: min(pace.Unavailable, eksMostUnavailable)} }
	return &s
}()

func eksSetting(strategy string) func(string, Pace) string {
	return func(pool string, pace Pace) string {
		return shell.Join("aws", "eks", "update-nodegroup-config", "--cluster-name", "CLUSTER", "--nodegroup-name", pool,
			"--update-config", fmt.Sprintf("maxUnavailable=%d,updateStrategy=%s", pace.Unavailable, strategy))
	}
}
