package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// BenchmarkPlacement times the scheduling of one pod, with its bind and all that
// watches that, in a cluster of 30 pods to a node.
func BenchmarkPlacement(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		// No pod starts, which would be the kubelet's time.
		never := sim.Range{Min: 1000 * time.Hour, Max: 1000 * time.Hour}
		r := rig.WithTimings(b, 1, cluster.Timings{PodStart: never, VolumeAttach: never})
		for i := range nodes {
			r.Add(rig.Node(fmt.Sprint("n", i), fmt.Sprint("z", i%3)))
		}
		r.Create(rig.Class(rig.Immediate))
		replica := func(i int) *corev1.Pod {
			app := fmt.Sprint("app", i/10)
			pod := rig.Pod(fmt.Sprintf("p%08d", i), rig.CPU("100m"), avoids(app, host), spreads(app, zone, softly), spreads(app, host))
			if i%3 == 0 {
				r.Send(kube.Create, rig.Claim(pod.Name))
				rig.Mounts(pod.Name)(pod)
			}
			return pod
		}
		const batch = 500
		made := 0
		prepare := func() []kube.Object {
			pods := make([]kube.Object, batch)
			for i := range pods {
				pods[i], made = replica(made), made+1
			}
			r.Run(time.Second)
			r.Send(kube.Create, pods...)
			return pods
		}
		for made < 30*nodes {
			prepare()
		}
		r.Run(time.Minute)

		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			for placed := 0; placed < b.N; placed += batch {
				b.StopTimer()
				pods := prepare()
				b.StartTimer()
				r.Run(time.Duration(min(batch, b.N-placed)) * time.Millisecond)
				b.StopTimer()
				r.Run(time.Second)
				for _, pod := range pods {
					if r.Pod(pod.GetName()).Spec.NodeName == "" {
						b.Fatal(r.Where(pod.GetName()))
					}
					r.Delete(r.Pod(pod.GetName()), 0)
				}
			}
		})
	}
}
