package dump_test

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// restored is a dump in a running cluster.
type restored struct {
	*cluster.Cluster
	kernel *sim.Kernel
}

// restore fails unless the cluster then comes to rest with the very pods that the dump had.
func restore(d *dump.Dump) restored {
	GinkgoHelper()
	kernel := sim.New(sim.Options{Seed: 1, Start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	DeferCleanup(kernel.Close)
	r := restored{must(cluster.New(kernel, cluster.Options{})), kernel}
	var pods, after []string
	for _, object := range d.Objects {
		Expect(r.Write(kube.Request{Verb: kube.Restore, Object: object.DeepCopyObject().(kube.Object)})).Error().NotTo(HaveOccurred())
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod.Name+" "+pod.Spec.NodeName+" "+string(pod.UID))
		}
	}
	Expect(kernel.Run(time.Hour)).To(Succeed())
	for _, pod := range kube.Pods.List(r.View(), "") {
		if job := kube.Jobs.Get(r.View(), pod.Namespace, pod.Labels["job-name"]); job != nil && len(job.OwnerReferences) > 0 && job.CreationTimestamp.Year() == 2030 {
			continue // a CronJob has run since
		}
		after = append(after, pod.Name+" "+pod.Spec.NodeName+" "+string(pod.UID))
	}
	Expect(after).To(ConsistOf(pods))
	return r
}

// replacement evicts a pod and returns the one that takes its place.
func (r restored) replacement(name string) *corev1.Pod {
	GinkgoHelper()
	before := kube.Pods.List(r.View(), "shop")
	Expect(r.Write(kube.Request{Verb: kube.Evict, Kind: kube.Pods.GroupKind, Namespace: "shop", Name: name})).Error().NotTo(HaveOccurred())
	Expect(r.kernel.Run(2 * time.Hour)).To(Succeed())
	added := slices.DeleteFunc(kube.Pods.List(r.View(), "shop"), func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(before, func(old *corev1.Pod) bool { return old.UID == pod.UID })
	})
	Expect(added).To(HaveExactElements(HaveField("Status.Phase", BeElementOf(corev1.PodRunning, corev1.PodSucceeded))))
	return added[0]
}

const claimed = "volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]"

var _ = Describe("A partial dump", func() {
	nodes := []object{node("a", ""), node("b", ""), node("c", "")}
	replica := func(name, hash string) object {
		return pod(name, "a", "apps/v1 ReplicaSet web-"+hash, "app: web, pod-template-hash: "+hash, "serviceAccountName: web, priorityClassName: high, priority: 7")
	}
	deployment := parse(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "app:1"}]}}}}`)

	It("has objects that parallel runs can measure without writing to them", func() {
		d := read(nodes[0], pod("web-1", "a", "apps/v1 ReplicaSet web", "app: web", "volumes: [{name: scratch, emptyDir: {sizeLimit: 256Mi}}]"))
		for _, spec := range []*corev1.PodSpec{&find(d, kube.Pods, "web-1").Spec, &find(d, kube.ReplicaSets, "web").Spec.Template.Spec} {
			before := spec.DeepCopy()
			Expect(spec.Size()).To(BeNumerically(">", 0))
			Expect(spec).To(Equal(before))
		}
	})

	It("gives like pods with no UIDs the owners of their own namespaces", func() {
		const written = `{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %[1]s, labels: {app: web},
 ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}, spec: {nodeName: a, containers: [{name: main, image: "app:1"}]}}`
		d := read(nodes[0], parse(written, "blue"), parse(written, "green"))
		Expect(find(d, kube.Pods, "blue").OwnerReferences[0].UID).NotTo(Equal(find(d, kube.Pods, "green").OwnerReferences[0].UID))
	})

	DescribeTable("keeps its pods, and brings an evicted one back alike", func(evicted string, objects ...object) {
		d := read(append(objects, nodes...)...)
		old, next := find(d, kube.Pods, evicted), restore(d).replacement(evicted)
		Expect(next.OwnerReferences[0].UID).To(Equal(old.OwnerReferences[0].UID))
		Expect(next.Spec.Containers[0].Image).To(Equal("app:1"))
		for key, value := range old.Labels {
			Expect(next.Labels).To(HaveKeyWithValue(key, value))
		}
	},
		Entry("with no ReplicaSet or Deployment", "web-1", replica("web-1", "x"), replica("web-2", "x")),
		Entry("with a Deployment and no ReplicaSet", "web-1", deployment, replica("web-1", "x"), replica("web-2", "x")),
		Entry("in the middle of a rollout", "web-1", replica("web-1", "x"), replica("web-2", "z")),
		Entry("with no labels", "p", pod("p", "a", "apps/v1 ReplicaSet bare", "", "")),
		Entry("with no StatefulSet", "db-0", pod("db-0", "a", "apps/v1 StatefulSet db", "app: db, controller-revision-hash: db-x", claimed)),
		Entry("with a StatefulSet at two revisions", "db-1",
			pod("db-0", "a", "apps/v1 StatefulSet db", "app: db, controller-revision-hash: db-x", ""), pod("db-1", "b", "apps/v1 StatefulSet db", "app: db, controller-revision-hash: db-z", "")),
		Entry("with no DaemonSet, on one node", "agent-a", pod("agent-a", "a", "apps/v1 DaemonSet agent", "app: agent, controller-revision-hash: x", "")),
		Entry("with no DaemonSet, on most nodes", "agent-a", pod("agent-a", "a", "apps/v1 DaemonSet agent", "app: agent", ""), pod("agent-b", "b", "apps/v1 DaemonSet agent", "app: agent", "")),
		Entry("with no Job", "task-x", pod("task-x", "a", "batch/v1 Job task", "app: task", "")),
	)

	It("gets what its objects refer to, in an order for restoring, and says so", func() {
		d := read(replica("web-1", "x"), pod("db-0", "a", "", "", "nodeSelector: {disk: ssd}, runtimeClassName: vm, "+claimed), parse("{apiVersion: a.b/v1, kind: Proxy, metadata: {name: p}}"))
		Expect(keys(d)).To(HaveExactElements("Namespace/shop", "CustomResourceDefinition/proxies.a.b", "PriorityClass/high", "Node/a", "ServiceAccount/shop/web", "Proxy/p", "RuntimeClass/vm",
			HavePrefix("PersistentVolume/"), "PersistentVolumeClaim/shop/data-db-0", "Deployment/shop/web", "ReplicaSet/shop/web-x", "Pod/shop/db-0", "Pod/shop/web-1"))
		Expect(subjects(d, dump.Assumed)).To(HaveLen(10))
		Expect(find(d, kube.PriorityClasses, "high").Value).To(BeEquivalentTo(7))
		Expect(find(d, kube.Nodes, "a").Labels).To(HaveKeyWithValue("disk", "ssd"))
		restore(d)
	})

	It("binds a missing claim to the volume that names it", func() {
		d := read(nodes[0], pod("db-0", "a", "", "", claimed), parse("{apiVersion: v1, kind: PersistentVolume, metadata: {uid: disk, name: disk}, spec: {claimRef: {namespace: shop, name: data-db-0, uid: u}}}"))
		Expect(find(d, kube.Claims, "data-db-0")).To(And(HaveField("Spec.VolumeName", "disk"), HaveField("UID", BeEquivalentTo("u"))))
	})

	noBudgets, noVolumes := typedList("policy/v1beta1", "PodDisruptionBudget"), typedList("v1", "PersistentVolume")
	claim := parse("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {uid: claim, namespace: shop, name: data-db-0}, spec: {volumeName: disk}}")
	DescribeTable("cannot be checked for", func(want []string, objects ...object) {
		Expect(subjects(read(objects...), dump.NotChecked)).To(ConsistOf(want))
	},
		Entry("budgets, if pods run", []string{"PodDisruptionBudget"}, nodeA, web1, list()),
		Entry("nothing, if budgets were collected and there are none", nil, nodeA, web1, noBudgets),
		Entry("nodes", []string{"Node"}, web1, budget),
		Entry("volumes", []string{"PersistentVolume"}, nodeA, claim),
		Entry("nothing, if volumes were collected and there are none", nil, nodeA, claim, noVolumes),
		Entry("claims", []string{"PersistentVolumeClaim"}, nodeA, budget, noVolumes, pod("db-0", "a", "", "", claimed)),
		Entry("nothing, if it is plain manifests", nil, deployment),
	)

	It("says what it leaves out", func() {
		d := read(nodeA, parse("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}}"), parse("{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: p}}"))
		Expect(keys(d)).To(Equal([]string{"Node/a", "ResourceQuota/default/q"}))
		Expect(subjects(d, dump.NotModelled)).To(ConsistOf("PodSecurityPolicy"))
	})
})

var _ = Describe("A real dump", func() {
	inCorpus := func(name string) string {
		corpus := os.Getenv("UPSIM_CORPUS")
		if corpus == "" {
			Skip("UPSIM_CORPUS is not set")
		}
		return filepath.Join(corpus, name)
	}

	It("has the same objects as a must-gather and as one list", func() {
		Expect(dump.Read(inCorpus("dumps/must-gather"), nil)).To(WithTransform(func(d *dump.Dump) string { return asJSON(d) },
			MatchJSON(asJSON(must(dump.Read(inCorpus("drains/replicas-share-a-zone-with-budget.yaml"), nil))))))
	})

	It("says which kinds a support bundle lacks", func() {
		Expect(dump.Read(inCorpus("dumps/support-bundle"), nil)).To(HaveField("Notes", ContainElements(
			HaveField("Message", HavePrefix("the dump has no PodDisruptionBudget objects")), HaveField("Message", HavePrefix("the dump has no DaemonSet objects")))))
	})

	DescribeTable("keeps its pods when restored", func(without ...string) {
		for _, name := range append(must(filepath.Glob(inCorpus("drains/*.yaml"))), must(filepath.Glob(inCorpus("dumps/*")))...) {
			By(name)
			kept := slices.DeleteFunc(must(dump.Read(name, nil)).Objects, func(object kube.Object) bool { return slices.Contains(without, kube.KindOf(object).Kind) })
			restore(must(readText(asJSON(kept))))
		}
	},
		Entry("whole"),
		Entry("without ReplicaSets and revisions", "ReplicaSet", "ControllerRevision"),
		Entry("without Deployments and StatefulSets", "Deployment", "StatefulSet"),
		Entry("without any owner, account, class, claim or node", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ControllerRevision",
			"Namespace", "ServiceAccount", "PriorityClass", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "Node"),
	)
})
