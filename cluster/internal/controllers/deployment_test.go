package controllers_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

const revisionKey = "deployment.kubernetes.io/revision"

var _ = Describe("A Deployment", func() {
	var w *world
	BeforeEach(func() { w = newWorld(3) })

	web := func() *appsv1.Deployment { return kube.Deployments.Get(w.View(), shop, "web") }
	change := func(change func(*appsv1.Deployment)) { edit(w, kube.Deployments, shop, "web", change) }
	start := func(deployment *appsv1.Deployment) {
		w.create(deployment)
		w.settle()
	}
	conditions := func() (all []string) {
		for _, condition := range web().Status.Conditions {
			all = append(all, string(condition.Type)+"="+string(condition.Status)+" "+condition.Reason)
		}
		return all
	}
	sizes := func() map[string]int32 {
		sizes := map[string]int32{}
		for _, set := range kube.ReplicaSets.Owned(w.View(), web().UID) {
			sizes[set.Spec.Template.Spec.Containers[0].Image+"#"+set.Annotations[revisionKey]] = *set.Spec.Replicas
		}
		return sizes
	}

	DescribeTable("rolls right up to its limits", func(replicas int, surge, unavailable string, want extremes) {
		start(deployment("web", int32(replicas), surge, unavailable))
		seen := w.follow("web")
		setImage(w, kube.Deployments, "web", "v2")
		w.settle()
		Expect(*seen).To(Equal(want))
		Expect(w.images("web")).To(Equal(times(replicas, "v2")))
		Expect(conditions()).To(ConsistOf("Available=True MinimumReplicasAvailable", "Progressing=True NewReplicaSetAvailable"))
		Expect(web().Annotations).To(HaveKeyWithValue(revisionKey, "2"))
		Expect(web().Generation).To(BeEquivalentTo(2))
	},
		Entry("the defaults of a small one", 3, "25%", "25%", extremes{3, 4}),
		Entry("surge rounded up, unavailable down", 10, "25%", "25%", extremes{8, 13}),
		Entry("no surge", 4, "0", "1", extremes{3, 4}),
		Entry("both limits coming to zero", 4, "0", "10%", extremes{3, 4}),
	)

	It("starts no new pod under Recreate until the last old one is gone", func() {
		recreated := deployment("web", 3, "1", "1")
		recreated.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		start(recreated)
		kube.Pods.Watch(w.View(), func(_, _ *corev1.Pod) { Expect(w.images("web")).NotTo(ContainElements("v1", "v2")) })
		setImage(w, kube.Deployments, "web", "v2")
		w.settle()
		Expect(w.images("web")).To(Equal(times(3, "v2")))
	})

	It("waits out minReadySeconds for each pod", func() {
		slow := deployment("web", 2, "1", "0")
		slow.Spec.MinReadySeconds = 300
		start(slow)
		setImage(w, kube.Deployments, "web", "v2")
		w.run(299 * time.Second)
		Expect(w.images("web")).To(ConsistOf("v1", "v1", "v2"))
		w.settle()
		Expect(w.images("web")).To(Equal(times(2, "v2")))
	})

	It("scales while paused, and rolls once resumed", func() {
		start(deployment("web", 2, "1", "0"))
		change(func(d *appsv1.Deployment) {
			d.Spec.Paused, d.Spec.Replicas, d.Spec.Template.Spec.Containers[0].Image = true, new(int32(4)), "v2"
		})
		w.settle()
		Expect(w.images("web")).To(Equal(times(4, "v1")))
		Expect(conditions()).To(ContainElement("Progressing=Unknown DeploymentPaused"))
		change(func(d *appsv1.Deployment) { d.Spec.Paused = false })
		w.settle()
		Expect(w.images("web")).To(Equal(times(4, "v2")))
	})

	It("reports a missed deadline, also across a restart, and goes back to its old set", func() {
		start(deployment("web", 3, "1", "0"))
		w.breakImage("v2", cluster.PodNeverReady)
		setImage(w, kube.Deployments, "web", "v2")
		w.run(5 * time.Minute)
		Expect(w.Restart("deployment-controller", time.Minute)).To(Succeed())
		w.run(299 * time.Second)
		Expect(conditions()).To(ContainElement("Progressing=True ReplicaSetUpdated"))
		w.run(3 * time.Second)
		Expect(conditions()).To(ConsistOf("Available=True MinimumReplicasAvailable", "Progressing=False ProgressDeadlineExceeded"))

		mark := w.mark()
		setImage(w, kube.Deployments, "web", "v1")
		w.settle()
		Expect(sizes()).To(Equal(map[string]int32{"v1#3": 3, "v2#2": 0}))
		Expect(w.touched(mark, "create")).To(BeEmpty())
		Expect(conditions()).To(ContainElement("Progressing=True NewReplicaSetAvailable"))
	})

	It("keeps its pods through a rollback that the ReplicaSet controller sees late", func() {
		start(deployment("web", 3, "1", "0"))
		seen := w.follow("web")
		setImage(w, kube.Deployments, "web", "v2")
		w.run(time.Second)
		w.StaleCache("replicaset-controller", "ReplicaSet", 2*time.Minute, time.Hour)
		w.run(time.Minute)
		Expect(sizes()).To(Equal(map[string]int32{"v1#1": 2, "v2#2": 2}))
		setImage(w, kube.Deployments, "web", "v1")
		w.settle()
		Expect(w.images("web")).To(Equal(times(3, "v1")))
		Expect(seen.fewest).To(Equal(3))
	})

	It("runs no deadline after it is complete", func() {
		start(deployment("web", 2, "1", "0"))
		w.breakImage("v1", cluster.PodNeverReady)
		w.settle()
		Expect(conditions()).To(ConsistOf("Available=False MinimumReplicasUnavailable", "Progressing=True NewReplicaSetAvailable"))
	})

	It("shares a change of scale among the sets of a rollout", func() {
		start(deployment("web", 10, "3", "2"))
		w.breakImage("v2", cluster.PodNeverReady)
		setImage(w, kube.Deployments, "web", "v2")
		w.settle()
		Expect(sizes()).To(Equal(map[string]int32{"v1#1": 8, "v2#2": 5}))
		change(func(d *appsv1.Deployment) { d.Spec.Paused, d.Spec.Replicas = true, new(int32(15)) })
		w.settle()
		Expect(sizes()).To(Equal(map[string]int32{"v1#1": 11, "v2#2": 7}))
	})

	It("keeps only as much history as it is told", func() {
		short := deployment("web", 1, "1", "0")
		short.Spec.RevisionHistoryLimit = new(int32(1))
		start(short)
		for _, image := range []string{"v2", "v3", "v4"} {
			setImage(w, kube.Deployments, "web", image)
			w.settle()
		}
		Expect(sizes()).To(Equal(map[string]int32{"v3#3": 0, "v4#4": 1}))
	})

	It("does not roll for another spelling of a quantity", func() {
		request := func(d *appsv1.Deployment, memory string) {
			d.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
		}
		first := deployment("web", 1, "1", "0")
		request(first, "1Mi")
		start(first)
		change(func(d *appsv1.Deployment) { request(d, "1048576"); d.Spec.Replicas = new(int32(2)) })
		w.settle()
		Expect(sizes()).To(Equal(map[string]int32{"v1#1": 2}))
	})

	It("takes another name if its hash collides", func() {
		start(deployment("web", 1, "1", "0"))
		taken := kube.ReplicaSets.List(w.View(), shop)[0].Name
		w.remove(web(), metav1.DeletePropagationBackground)
		w.settle()
		w.create(&appsv1.ReplicaSet{ObjectMeta: named(taken), Spec: appsv1.ReplicaSetSpec{Selector: selector("other"), Template: template("other")}})
		start(deployment("web", 1, "1", "0"))
		Expect(web().Status.CollisionCount).To(HaveValue(BeEquivalentTo(1)))
		Expect(w.count("web", kube.PodServing)).To(Equal(1))
	})

	It("reports pods that cannot be created, and tries again ever less often", func() {
		heal := w.InjectAPIFault(cluster.APIFault{Kind: "Pod", Verbs: []kube.Verb{kube.Create}})
		w.create(deployment("web", 3, "1", "0"))
		w.run(5 * time.Minute)
		Expect(conditions()).To(ContainElement("ReplicaFailure=True FailedCreate"))
		Expect(len(w.since(0, "FailedCreate", "ReplicaSet"))).To(BeNumerically("~", 14, 3))
		heal()
		w.settle()
		Expect(conditions()).To(ConsistOf("Available=True MinimumReplicasAvailable", "Progressing=True NewReplicaSetAvailable"))
	})
})

var _ = Describe("A ReplicaSet", func() {
	var w *world
	BeforeEach(func() { w = newWorld(3) })
	create := func(replicas int32) {
		w.create(&appsv1.ReplicaSet{ObjectMeta: named("web"), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selector("web"), Template: template("web")}})
		w.settle()
	}

	It("creates no pod twice while its view lags and replies are lost", func() {
		w.StaleCache("replicaset-controller", "Pod", 3*time.Minute, time.Hour)
		w.InjectAPIFault(cluster.APIFault{Actor: "replicaset-controller", Effect: cluster.APILostReply, Chance: 0.5})
		create(8)
		Expect(w.touched(0, "create")).To(HaveLen(8))
		Expect(kube.ReplicaSets.Get(w.View(), shop, "web").Status.AvailableReplicas).To(BeEquivalentTo(8))
	})

	It("replaces a pod as soon as it terminates", func() {
		create(1)
		w.remove(w.pods("web")[0], metav1.DeletePropagationBackground)
		w.run(100 * time.Millisecond)
		Expect(w.pods("web")).To(HaveLen(2))
	})

	It("adopts a pod that matches, and releases one that stops matching", func() {
		w.create(barePod("stray", "web"))
		create(1)
		Expect(w.pods("web")).To(ConsistOf(HaveField("OwnerReferences", HaveLen(1))))
		edit(w, kube.Pods, shop, "stray", func(pod *corev1.Pod) { pod.Labels["app"] = "debug" })
		w.settle()
		Expect(w.pods("debug")).To(ConsistOf(HaveField("OwnerReferences", BeEmpty())))
		Expect(w.pods("web")).To(HaveLen(1))
	})

	It("scales down by the unready, the cheap, the crowded and the recently ready", func() {
		w.breakImage("bad", cluster.PodNeverReady)
		order := []string{"unscheduled", "unready", "cheap", "crowded", "recent", "oldest"}
		nodes := map[string]string{"unready": "node-2", "cheap": "node-2", "crowded": "node-0", "recent": "node-1", "oldest": "node-0"}
		for _, name := range []string{"unscheduled", "unready", "cheap", "oldest", "crowded", "recent"} {
			pod := barePod(name, "web")
			pod.Spec.NodeName = nodes[name]
			switch name {
			case "unscheduled":
				pod.Spec.NodeSelector = map[string]string{"no": "where"}
			case "unready":
				pod.Spec.Containers[0].Image = "bad"
			case "cheap":
				pod.Annotations = map[string]string{corev1.PodDeletionCost: "-1"}
			}
			w.create(pod)
			w.run(time.Minute)
		}
		create(6)
		for left := range slices.Backward(order) {
			edit(w, kube.ReplicaSets, shop, "web", func(set *appsv1.ReplicaSet) { set.Spec.Replicas = new(int32(left)) })
			w.run(time.Minute)
		}
		Expect(w.touched(0, "delete")).To(Equal(order))
	})
})
