package generate

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/scenarios"
)

const (
	zoneLabel = corev1.LabelTopologyZone
	hostLabel = corev1.LabelHostname
)

// topology is a cluster's nodes.
type topology struct {
	scenarios.Cluster
	// hosts are the nodes that take any pod.
	hosts []string
	// milliCPU is the size of each of them.
	milliCPU int64
}

func (s source) topology() topology {
	t := topology{milliCPU: 4000}
	t.Nodes = pick(s, "", "", "", "", "", scenarios.ReplaceNodes, scenarios.LeaveNodes, scenarios.LeaveNodes)
	t.Timings = s.timings()
	t.DrainUntilEmpty, t.OverridesWarnOnPatch, t.CheckRules = s.rarely(3), s.rarely(3), true
	zones := pick(s, nil, nil, []string{"a"}, []string{"a", "b"})

	masters := scenarios.Pool{Name: "master", Nodes: pick(s, 1, 3), Zones: zones}
	if s.rarely(3) {
		masters.Schedulable = true
		t.Pools, t.hosts = []scenarios.Pool{masters}, nodeNames(masters)
		return t
	}
	workers := scenarios.Pool{Name: "worker", Nodes: pick(s, 2, 3, 3, 4), Zones: zones}
	if s.rarely(6) {
		workers.Nodes = pick(s, 8, 12, 24, 36)
	}
	// One worker always stays up, or a budget could rightly stop the drain of the others.
	if workers.Nodes > 2 && s.rarely(2) {
		workers.MaxUnavailable = ptr.To(pick(s, intstr.FromInt32(2), intstr.FromString("50%")))
	}
	if s.rarely(2) {
		t.milliCPU = pick[int64](s, 3000, 8000)
		workers.CPU = resource.NewMilliQuantity(t.milliCPU, resource.DecimalSI)
	}
	t.Pools, t.hosts = []scenarios.Pool{masters, workers}, nodeNames(workers)
	for i, name := range []string{"infra", "edge"} {
		if !s.rarely(2 - i) {
			break
		}
		// The workers' pool selects these nodes too, as it does in OpenShift.
		t.Pools = append(t.Pools, scenarios.Pool{
			Name: name, Nodes: s.between(1, 2), Zones: zones, Labels: map[string]string{"node-role.kubernetes.io/worker": ""},
			Taints: []corev1.Taint{{Key: "dedicated", Value: "infra", Effect: corev1.TaintEffectNoSchedule}},
		})
		if name == "edge" && s.rarely(2) {
			t.Pools[len(t.Pools)-1].Labels[corev1.LabelOSStable] = string(corev1.Windows)
		}
	}
	return t
}

func (t topology) nodes() []string {
	var names []string
	for _, pool := range t.Pools {
		names = append(names, nodeNames(pool)...)
	}
	return names
}

func nodeNames(pool scenarios.Pool) []string {
	names := make([]string, pool.Nodes)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", pool.Name, i)
	}
	return names
}

func (s source) timings() scenarios.Timings {
	span := func(low, high time.Duration) scenarios.Range {
		if !s.rarely(3) {
			return scenarios.Range{}
		}
		return pick(s, scenarios.Range{Min: time.Second, Max: time.Second}, scenarios.Range{Min: low, Max: high})
	}
	return scenarios.Timings{
		PodStart: span(30*time.Second, 3*time.Minute), PodStop: span(20*time.Second, time.Minute), VolumeAttach: span(30*time.Second, 2*time.Minute),
		Reboot: span(5*time.Minute, 9*time.Minute), OperatorRollout: span(3*time.Minute, 12*time.Minute), JobRun: span(6*time.Minute, 10*time.Minute),
	}
}
