package controllers_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("A restart", func() {
	It("stops a component for the longest downtime asked for, and explains what it then does", func() {
		w := newWorld(1)
		Expect(w.Restart("deployment-controller", time.Minute)).To(Succeed())
		Expect(w.Restart("deployment-controller", 2*time.Minute)).To(Succeed())
		Expect(w.Restart("deployment-controller", time.Second)).To(Succeed())
		w.create(deployment("web", 1, "1", "0"))
		w.settle()
		Expect(w.since(0, "Started", "")).To(ConsistOf(And(HaveField("At", 2*time.Minute), HaveField("Actor", "deployment-controller"))))
		chain := w.kernel.Trace().Chain(w.since(0, "create", "Pod")[0].ID)
		Expect(chain).To(HaveExactElements(HaveField("Verb", "Stopped"), HaveField("Verb", "Started"), HaveField("Key.Kind", "ReplicaSet"), HaveField("Key.Kind", "Pod")))
	})

	It("names the components if there is none of that name", func() {
		Expect(newWorld(0).Restart("kubelet", 0)).To(MatchError(ContainSubstring("scheduler, node-controller")))
	})
})

// storm is a quarter of an hour of random faults in the controllers.
type storm struct {
	*world
	random *rand.Rand
	actor  *sim.Actor
}

func pick[T any](s storm, from ...T) T { return from[s.random.IntN(len(from))] }

func (s storm) sometime(do func()) {
	s.actor.After(sim.Range{Max: 15 * time.Minute}.Draw(s.random), do)
}

func (s storm) brew() {
	for range 10 + s.random.IntN(30) {
		s.sometime(func() {
			name, duration := pick(s, s.Components()[3:11]...), sim.Range{Max: 5 * time.Minute}.Draw(s.random)
			kind := pick(s, "", "", "Pod", "Pod", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "ControllerRevision", "Job", "PodDisruptionBudget", "EndpointSlice")
			switch s.random.IntN(3) {
			case 0:
				s.Expect(s.Restart(name, pick(s, 0, time.Second, duration))).To(Succeed())
			case 1:
				s.StaleCache(name, kind, pick(s, 15*time.Millisecond, 3*time.Second, 40*time.Second, 4*time.Minute), 2*duration)
			default:
				effect := pick(s, cluster.APIError, cluster.APIConflict, cluster.APIOutage, cluster.APILostReply, cluster.APILostReply)
				s.actor.After(duration, s.InjectAPIFault(cluster.APIFault{Actor: name, Kind: kind, Effect: effect, Chance: pick(s, 0, 0.5)}))
			}
		})
	}
}

// weather runs every kind of workload through a storm, and returns the digest.
func weather(g Gomega, seed uint64) string {
	w := seededWorld(g, seed, 4)
	s := storm{w, w.kernel.Rand("storm"), w.kernel.NewActor("storm")}
	replicas := pick[int32](s, 1, 2, 3, 5)
	web := deployment("web", replicas, pick(s, "1", "2", "100%"), "0")
	web.Spec.MinReadySeconds, web.Spec.RevisionHistoryLimit = pick[int32](s, 0, 10), new(pick[int32](s, 0, 10))
	db := statefulSet("db", 3, appsv1.OrderedReadyPodManagement)
	db.Spec.RevisionHistoryLimit, db.Spec.UpdateStrategy.Type = web.Spec.RevisionHistoryLimit, pick(s, "", appsv1.RollingUpdateStatefulSetStrategyType)
	recreated := deployment("batch", 2, "1", "0")
	recreated.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	for _, object := range []kube.Object{
		web, service("web", "80"), db, service("db", "80"), recreated, deployment("scaled", 4, "25%", "25%"),
		daemonSet("agent", "0", "1"), daemonSet("surger", "1", "0"),
		statefulSet("guarded", 4, appsv1.ParallelPodManagement), budget("guarded", nil, limit("2")),
	} {
		w.create(object)
	}
	w.run(10 * time.Minute)

	floors := map[string]int{"web": int(replicas), "db": 2, "agent": 3, "surger": 4, "guarded": 2}
	kube.Pods.Watch(w.View(), func(old, updated *corev1.Pod) {
		if old != nil {
			if app := old.Labels["app"]; w.count(app, kube.PodServing) < floors[app] {
				panic(app + " fell below its floor")
			}
		} else if updated.Labels["app"] == "batch" && len(slices.Compact(w.images("batch"))) > 1 {
			panic("two versions at once under Recreate")
		}
	})
	s.brew()
	for range 3 {
		s.sometime(func() { setImage(w, kube.Deployments, "web", pick(s, "v1", "v2", "v3")) })
		s.sometime(func() { setImage(w, kube.Deployments, "scaled", pick(s, "v1", "v2", "v3")) })
		s.sometime(func() { setImage(w, kube.StatefulSets, "db", pick(s, "v1", "v2", "v3")) })
		s.sometime(func() { setImage(w, kube.DaemonSets, pick(s, "agent", "surger"), pick(s, "v1", "v2", "v3")) })
		s.sometime(func() {
			edit(w, kube.Deployments, shop, "scaled", func(d *appsv1.Deployment) { d.Spec.Replicas = new(pick[int32](s, 0, 2, 7)) })
		})
	}
	for range 30 {
		s.sometime(func() {
			if pods := w.pods("guarded"); len(pods) > 0 {
				_ = w.evict(pick(s, pods...)) // The budget may refuse.
			}
		})
	}
	s.sometime(func() { setImage(w, kube.Deployments, "batch", "v2") })
	s.sometime(func() { w.create(job(batchv1.JobSpec{Completions: new(int32(4)), Parallelism: new(int32(2))})) })
	w.settle()

	for _, d := range kube.Deployments.List(w.View(), shop) {
		g.Expect(w.images(d.Name)).To(ConsistOf(times(int(*d.Spec.Replicas), d.Spec.Template.Spec.Containers[0].Image)), d.Name)
		g.Expect([]int32{d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas}).To(HaveEach(*d.Spec.Replicas), d.Name)
		g.Expect(d.Status.Conditions).To(ConsistOf(HaveField("Reason", "MinimumReplicasAvailable"), HaveField("Reason", "NewReplicaSetAvailable")), d.Name)
	}
	for _, set := range kube.StatefulSets.List(w.View(), shop) {
		g.Expect(w.images(set.Name)).To(Equal(times(int(*set.Spec.Replicas), set.Spec.Template.Spec.Containers[0].Image)), set.Name)
		g.Expect([]int32{set.Status.CurrentReplicas, set.Status.UpdatedReplicas, set.Status.AvailableReplicas}).To(HaveEach(*set.Spec.Replicas), set.Name)
		g.Expect(set.Status.CollisionCount).To(HaveValue(BeZero()))
	}
	for _, set := range kube.DaemonSets.List(w.View(), shop) {
		g.Expect(w.images(set.Name)).To(Equal(times(4, set.Spec.Template.Spec.Containers[0].Image)), set.Name)
		g.Expect([]int32{set.Status.UpdatedNumberScheduled, set.Status.NumberAvailable}).To(HaveEach(int32(4)), set.Name)
	}
	for _, app := range []string{"web", "db"} {
		var want []string
		for _, pod := range w.pods(app) {
			want = append(want, pod.Name+":80 true")
		}
		g.Expect(w.endpoints(app)).To(ConsistOf(want))
	}
	g.Expect(kube.Budgets.Get(w.View(), shop, "guarded").Status.DisruptionsAllowed).To(BeEquivalentTo(2))
	g.Expect(kube.Jobs.Get(w.View(), shop, "task").Status).To(And(HaveField("Succeeded", int32(4)), HaveField("CompletionTime", Not(BeNil()))))
	g.Expect(w.pods("task")).To(HaveLen(4))
	return w.kernel.Trace().Digest()
}

var _ = Describe("Under lag, failed writes and restarts", func() {
	It("workloads keep their floors and converge", func() {
		// UPSIM_STORMS asks for a longer search.
		storms, _ := strconv.Atoi(os.Getenv("UPSIM_STORMS"))
		for seed := range uint64(max(storms, 100)) {
			weather(NewGomega(func(message string, _ ...int) { Fail(fmt.Sprintf("seed %d: %s", seed, message), 2) }), seed)
		}
	})

	It("a seed gives the same run", func() { Expect(weather(Default, 7)).To(Equal(weather(Default, 7))) })
})

func BenchmarkStorm(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		weather(NewWithT(b), seed)
	}
}

// BenchmarkDaemonSetRollout shows whether the cost for each node grows with their number.
func BenchmarkDaemonSetRollout(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			w := seededWorld(NewWithT(b), 1, nodes)
			w.create(daemonSet("agent", "0", "1"))
			w.create(service("agent", "80"))
			w.run(time.Hour)
			for i := 0; b.Loop(); i++ {
				setImage(w, kube.DaemonSets, "agent", fmt.Sprint("image-", i))
				w.run(time.Duration(nodes) * time.Minute)
				w.Expect(kube.DaemonSets.Get(w.View(), shop, "agent").Status.UpdatedNumberScheduled).To(BeEquivalentTo(nodes))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*nodes), "µs/node")
		})
	}
}
