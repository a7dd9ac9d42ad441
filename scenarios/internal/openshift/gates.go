package openshift

import (
	"maps"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

// AcknowledgeGates does what an administrator must before a minor update, and
// returns the names of the gates.
func AcknowledgeGates(cluster admin.Cluster) ([]string, error) {
	gates := kube.ConfigMaps.Get(cluster.View(), "openshift-config-managed", "admin-gates")
	acks := kube.ConfigMaps.Get(cluster.View(), "openshift-config", "admin-acks")
	if gates == nil || acks == nil || len(gates.Data) == 0 {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(gates.Data))
	data := fields{}
	for _, name := range names {
		data[name] = "true"
	}
	return names, admin.MergePatch(cluster, kube.ConfigMaps.GroupKind, acks.Namespace, acks.Name, fields{"data": data}, "admin gates acknowledged")
}
