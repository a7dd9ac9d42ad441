package operators

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/scenarios/internal/standin"
)

const postgresRole = "cnpg.io/instanceRole"

// cloudNativePG switches over when the primary's node is drained, which takes that pod out of its budget.
var cloudNativePG = &operator{
	name: "cloudnative-pg", selector: labelled(postgresRole, ""), group: byLabel("cnpg.io/cluster"), returns: standin.Anywhere,
	advice: "CloudNativePG moves the primary only to a ready replica on a schedulable node. Run two instances or more, on different nodes, " +
		"or accept the downtime by setting enablePDB to false in the Cluster.",
	react: func(s *Stage, pods []*corev1.Pod) error {
		primary := primaryOf(pods, postgresRole, "primary")
		if primary == nil {
			return nil
		}
		replicas := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod == primary })
		if s.leaving(primary) && len(replicas) > 0 && !slices.ContainsFunc(replicas, unready) && !slices.ContainsFunc(replicas, s.leaving) {
			primary = replicas[0]
		}
		return s.assignRoles(pods, primary, postgresRole, "primary")
	},
}
