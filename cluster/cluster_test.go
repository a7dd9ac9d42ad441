package cluster_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

var _ = Describe("The write path", func() {
	var (
		kernel    *sim.Kernel
		c         *cluster.Cluster
		exchanges []kube.Exchange
	)
	ctx, pods := context.Background(), kube.Pods.GroupKind
	create := func(name string) error {
		_, err := c.Write(kube.Request{Verb: kube.Create, Kind: pods, Object: webPod(name, ""), Note: "wanted"})
		return err
	}
	BeforeEach(func() {
		kernel, c = apiOnly(GinkgoT())
		exchanges = nil
		c.Observe(func(exchange kube.Exchange) { exchanges = append(exchanges, exchange) })
	})

	It("starts with the usual namespaces, accounts and priority classes", func() {
		Expect(kube.Namespaces.List(c.View(), "")).To(HaveLen(4))
		Expect(kube.ServiceAccounts.List(c.View(), "")).To(And(HaveLen(4), HaveEach(HaveField("Name", "default"))))
		Expect(kube.PriorityClasses.Get(c.View(), "", "system-node-critical").Value).To(BeEquivalentTo(2_000_001_000))
	})

	It("gives out no UID again that was restored from a run of the same seed", func() {
		Expect(create("a")).To(Succeed())
		Expect(create("b")).To(Succeed())
		saved := kube.Pods.Get(c.View(), "default", "b").DeepCopy()

		_, c = apiOnly(GinkgoT())
		Expect(c.Write(kube.Request{Verb: kube.Restore, Kind: pods, Object: saved})).Error().NotTo(HaveOccurred())
		Expect(create("c")).To(Succeed())
		Expect(kube.Pods.Get(c.View(), "default", "c").UID).NotTo(Equal(kube.Pods.Get(c.View(), "default", "b").UID))
	})

	It("traces and shows every request, with the write as its watchers' cause", func() {
		var causes []sim.EventID
		c.View().Watch(pods, func(kube.Change) { causes = append(causes, kernel.Cause()) })
		Expect(create("a")).To(Succeed())
		Expect(create("a")).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
		Expect(exchanges).To(HaveLen(2))
		Expect(exchanges[0].Event.String()).To(Equal("0.0s setup: create Pod/default/a (wanted)"))
		Expect(exchanges[1].Event.String()).To(Equal(`0.0s setup: create Pod/default/a refused with 409 (pods "a" already exists)`))
		Expect(exchanges[1].Before).To(BeIdenticalTo(exchanges[0].Changes[0].New))
		Expect(causes).To(Equal([]sim.EventID{exchanges[0].Event.ID}))
	})

	It("never writes to a request's object, nor to the stored parts that it shares", func() {
		submitted := webDeployment()
		stored, err := c.Write(kube.Request{Verb: kube.Create, Kind: kube.Deployments.GroupKind, Object: submitted})
		Expect(err).NotTo(HaveOccurred())
		Expect(submitted).To(Equal(webDeployment()))

		before := stored.DeepCopyObject()
		pod := webPod("a", "")
		pod.Spec = stored.(*appsv1.Deployment).Spec.Template.Spec
		pod.Spec.HostNetwork = true
		Expect(c.Write(kube.Request{Verb: kube.Create, Kind: pods, Object: pod})).To(
			HaveField("Spec.Containers", ConsistOf(HaveField("Ports", ConsistOf(HaveField("HostPort", int32(80)))))))
		Expect(stored).To(Equal(before))
	})

	DescribeTable("refuses a request that makes no sense", func(request kube.Request, message string) {
		Expect(c.Write(request)).Error().To(MatchError(ContainSubstring(message)))
		Expect(c.Err()).To(Succeed())
	},
		Entry(nil, kube.Request{Verb: kube.Create, Object: webPod("a", "")}, "names no kind"),
		Entry(nil, kube.Request{Verb: kube.Create, Kind: pods, Namespace: "default"}, "needs an object"),
		Entry(nil, kube.Request{Verb: kube.Delete, Kind: pods, Name: "a"}, "needs a namespace"),
		Entry(nil, kube.Request{Verb: "polish", Kind: pods, Namespace: "default", Name: "a"}, "polish is not supported"),
		Entry(nil, kube.Request{Verb: kube.Create, Kind: kube.Nodes.GroupKind, Object: webPod("a", "")}, "cannot be handled as a Node"),
		Entry(nil, kube.Request{Verb: kube.Create, Kind: pods, Namespace: "other", Object: webPod("a", "")}, "does not match the namespace"),
		Entry(nil, kube.Request{Verb: kube.Delete, Kind: schema.GroupKind{Kind: "Gadget"}, Name: "a"}, "could not find the requested resource (Gadget"),
		Entry(nil, kube.Request{Verb: kube.Patch, Kind: pods, Namespace: "default", Name: "a", PatchType: types.ApplyPatchType}, "an apply needs a field manager"),
	)

	It("catches an actor that sends requests without end", func() {
		actor := kernel.NewActor("spinner")
		client := c.Connect(actor).Kubernetes.CoreV1().Nodes()
		actor.Go(func() {
			for {
				_, _ = client.Get(ctx, "none", metav1.GetOptions{})
			}
		})
		Expect(kernel.Run(time.Second)).To(MatchError(ContainSubstring("spinner crashed: spun")))
	})

	It("refuses a killed actor", func() {
		actor := kernel.NewActor("operator")
		client := c.Connect(actor).Kubernetes.CoreV1().Pods("default")
		actor.Kill()
		Expect(errorOf(client.Create(ctx, webPod("a", ""), metav1.CreateOptions{}))).To(MatchError(ContainSubstring("has been stopped")))
		Expect(kube.Pods.List(c.View(), "")).To(BeEmpty())
	})

	DescribeTable("fails as a fault says until that is healed", func(effect cluster.APIEffect, code int, lands, readable bool) {
		heal := c.InjectAPIFault(cluster.APIFault{Effect: effect})
		Expect(create("a")).To(HaveField("ErrStatus.Code", int32(code)))
		Expect(kube.Pods.Get(c.View(), "default", "a") != nil).To(Equal(lands))
		_, err := c.Connect(kernel.Running()).Kubernetes.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		Expect(err == nil).To(Equal(readable))
		heal()
		Expect(create("b")).To(Succeed())
	},
		Entry("an error", cluster.APIError, 500, false, true),
		Entry("a conflict", cluster.APIConflict, 409, false, true),
		Entry("an outage", cluster.APIOutage, 503, false, false),
		Entry("a lost reply", cluster.APILostReply, 504, true, true),
	)

	It("fails only the requests that a fault names, by its chance", func() {
		c.InjectAPIFault(cluster.APIFault{Actor: "other"})
		c.InjectAPIFault(cluster.APIFault{Kind: "Node"})
		c.InjectAPIFault(cluster.APIFault{Verbs: []kube.Verb{kube.Delete}})
		Expect(create("a")).To(Succeed())
		c.InjectAPIFault(cluster.APIFault{Actor: "setup", Kind: "Pod", Verbs: []kube.Verb{kube.Create}, Chance: 0.25})
		failures := 0
		for range 400 {
			if apierrors.IsInternalError(create("a")) {
				failures++
			}
		}
		Expect(failures).To(BeNumerically("~", 100, 30))
	})

	It("makes the cache of each life of an actor stale", func() {
		early := c.Connect(kernel.NewActor("operator"))
		c.StaleCache("operator", "Pod", 5*time.Second, time.Minute)
		late, other := c.Connect(kernel.NewActor("operator")), c.Connect(kernel.NewActor("other"))
		var woken []sim.Key
		late.Watch(pods, func(key sim.Key) { woken = append(woken, key) })
		read := func(connection *cluster.Connection) (*corev1.Pod, error) {
			return connection.Kubernetes.CoreV1().Pods("default").Get(ctx, "a", metav1.GetOptions{})
		}
		Expect(create("a")).To(Succeed())
		Expect(read(other)).NotTo(BeNil())
		Expect(errorOf(read(early))).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(errorOf(read(late))).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(woken).To(BeEmpty())
		Expect(kernel.Run(5 * time.Second)).To(Succeed())
		Expect(read(late)).NotTo(BeNil())
		Expect(woken).To(Equal([]sim.Key{{Kind: "Pod", Namespace: "default", Name: "a"}}))
	})
})
