package input

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/scenarios/internal/format"
)

// Kubernetes is the version that a scenario's cluster starts with. If nothing
// tells, it is the one before the first that a step asks for, or else the newest.
func (in *Input) Kubernetes(s *format.Scenario) string {
	if s.Cluster.Kubernetes != "" {
		return s.Cluster.Kubernetes
	}
	shown := in.dumpedVersion()
	if shown.Release.Modelled() {
		return shown.Full
	}
	for _, step := range s.Steps {
		if next, err := kinds.ParseVersion(step.Kubernetes); err == nil && shown.Full == "" {
			shown = kinds.Version{Release: next.Release - 1, Full: step.Kubernetes}
		}
	}
	return min(max(cmp.Or(shown.Release, kinds.Newest), kinds.Oldest), kinds.Newest).String()
}

// dumpedVersion is the server's, or else that of the newest kubelet.
func (in *Input) dumpedVersion() (newest kinds.Version) {
	if in.Snapshot == nil {
		return newest
	}
	if server, err := kinds.ParseVersion(in.Snapshot.ServerVersion); err == nil {
		return server
	}
	for _, object := range in.Snapshot.Objects {
		if node, ok := object.(*corev1.Node); ok {
			if kubelet, err := kinds.ParseVersion(node.Status.NodeInfo.KubeletVersion); err == nil && kubelet.Release > newest.Release {
				newest = kubelet
			}
		}
	}
	return newest
}
