package scheduler_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var (
	someNode = rapid.SampledFrom([]string{"n0", "n1", "n2", "n3"})
	someApp  = rapid.SampledFrom([]string{"red", "blue"})
	someKey  = rapid.SampledFrom([]string{host, zone})
)

// step is a change to the cluster. It draws all that it needs beforehand, so
// that it can be taken in two runs.
func step(t *rapid.T, name string) func(*rig.Rig) {
	node, app, key := someNode.Draw(t, "node"), someApp.Draw(t, "app"), someKey.Draw(t, "key")
	pick, duration := rapid.IntRange(0, 99).Draw(t, "pick"), time.Duration(rapid.IntRange(1, 90).Draw(t, "seconds"))*time.Second
	actor := rapid.SampledFrom([]string{"scheduler", "volume-controller", "node-controller"}).Draw(t, "actor")
	traits := []func(*corev1.Pod){avoids(app, key), near(app, key), spreads(app, key), hostPort("TCP"), critical, rig.Mounts(app), inZone("a"), rig.CPU("3")}
	pod := rig.Pod(name, rig.App(someApp.Draw(t, "own app")), rig.CPU("1"))
	for _, trait := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(traits)-1), 0, 3, rapid.ID).Draw(t, "traits") {
		traits[trait](pod)
	}
	create := func(r *rig.Rig) { r.Send(kube.Create, pod) }
	steps := []func(*rig.Rig){
		create, create, create, create, create,
		func(r *rig.Rig) {
			if pods := kube.Pods.List(r.View(), "default"); len(pods) > 0 {
				r.Delete(pods[pick%len(pods)])
			}
		},
		func(r *rig.Rig) { r.Run(duration) },
		func(r *rig.Rig) { r.Cordon(node, !r.Node(node).Spec.Unschedulable) },
		func(r *rig.Rig) { r.Reboot(node) },
		func(r *rig.Rig) {
			r.StaleCache(actor, []string{"", "Pod", "Node", "PersistentVolumeClaim"}[pick%4], duration/3, duration)
		},
		func(r *rig.Rig) {
			if err := r.Restart(actor, duration); err != nil {
				t.Fatal(err)
			}
		},
		func(r *rig.Rig) {
			effect := []cluster.APIEffect{cluster.APIError, cluster.APIConflict, cluster.APIOutage, cluster.APILostReply}[pick%4]
			r.Kernel.Running().After(duration, r.InjectAPIFault(cluster.APIFault{Actor: actor, Effect: effect, Chance: 0.5}))
		},
	}
	return steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]
}

// checkNode is the plain rule that the scheduler's sums must agree with.
func checkNode(t *rapid.T, pods []*corev1.Pod) {
	var cpu, ports int64
	for _, pod := range pods {
		cpu += pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
		ports += int64(len(pod.Spec.Containers[0].Ports))
		for _, term := range affinityOf(pod.DeepCopy()).PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			for _, other := range pods {
				if other != pod && kube.Matches(term.LabelSelector, other.Labels) {
					t.Fatalf("%s is beside %s, which it avoids", pod.Name, other.Name)
				}
			}
		}
	}
	if cpu > 4 || ports > 1 {
		t.Fatalf("a node has pods with %d CPUs and %d claims to its port", cpu, ports)
	}
}

func TestSchedulingThroughFaults(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		steps := make([]func(*rig.Rig), rapid.IntRange(10, 60).Draw(t, "steps"))
		for i := range steps {
			steps[i] = step(t, fmt.Sprint("p", i))
		}
		run := func() *rig.Rig {
			r := rig.WithTimings(t, seed, cluster.Timings{}, rig.Node("n0", "a"), rig.Node("n1", "a"), rig.Node("n2", "b"), rig.Node("n3", "c"))
			r.Create(rig.Class(), rig.Claim("red"), rig.Claim("blue", rig.Access(corev1.ReadWriteMany)))
			for _, take := range steps {
				take(r)
			}
			r.Run(time.Hour)
			return r
		}
		r := run()
		if r.Kernel.Trace().Digest() != run().Kernel.Trace().Digest() {
			t.Fatal("two runs of one seed differ")
		}
		for _, node := range kube.Nodes.List(r.View(), "") {
			checkNode(t, kube.PodsOn(r.View(), node.Name))
		}
		holder := ""
		for _, pod := range kube.Pods.List(r.View(), "default") {
			exclusive := slices.Contains(nodekit.ClaimNames(pod), "red")
			switch {
			case pod.Spec.NodeName != "" && !exclusive && !kube.PodServing(pod):
				t.Fatalf("%s has a node and does not run", pod.Name)
			case exclusive && kube.PodReady(pod) && holder != "" && holder != pod.Spec.NodeName:
				t.Fatalf("a ReadWriteOnce disk is in use on %s and %s", holder, pod.Spec.NodeName)
			case exclusive && kube.PodReady(pod):
				holder = pod.Spec.NodeName
			}
		}
		if !r.Quiet() {
			t.Fatal("the cluster does not come to rest")
		}

		// A new scheduler tries every pod, and so finds any that was left asleep.
		acts := func() int { return len(r.Events("bind", "")) + len(r.Events("Preempted", "")) }
		before := acts()
		if err := r.Restart("scheduler", time.Second); err != nil {
			t.Fatal(err)
		}
		if r.Run(time.Hour); acts() != before {
			t.Fatal("a pod that could be placed was never woken")
		}
	})
}
