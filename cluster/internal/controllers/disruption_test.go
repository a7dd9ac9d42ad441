package controllers_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A disruption budget", func() {
	var w *world
	BeforeEach(func() { w = newWorld(3) })

	standing := func() string {
		w.settle()
		status := kube.Budgets.Get(w.View(), shop, "web").Status
		return fmt.Sprintf("expected %d desired %d healthy %d allowed %d %s",
			status.ExpectedPods, status.DesiredHealthy, status.CurrentHealthy, status.DisruptionsAllowed, status.Conditions[0].Reason)
	}

	DescribeTable("over five replicas and a sixth that is stuck", func(minAvailable, maxUnavailable *intstr.IntOrString, want string) {
		w.create(deployment("web", 5, "1", "0"))
		w.create(budget("web", minAvailable, maxUnavailable))
		w.settle()
		w.breakImage("bad", cluster.PodNeverReady)
		setImage(w, kube.Deployments, "web", "bad")
		Expect(standing()).To(Equal(want))
	},
		Entry(nil, limit("2"), nil, "expected 6 desired 2 healthy 5 allowed 3 SufficientPods"),
		Entry(nil, limit("50%"), nil, "expected 5 desired 3 healthy 5 allowed 2 SufficientPods"),
		Entry(nil, limit("100%"), nil, "expected 5 desired 5 healthy 5 allowed 0 InsufficientPods"),
		Entry(nil, nil, limit("1"), "expected 5 desired 4 healthy 5 allowed 1 SufficientPods"),
		Entry(nil, nil, limit("9"), "expected 5 desired 0 healthy 5 allowed 5 SufficientPods"),
		Entry(nil, nil, limit("30%"), "expected 5 desired 3 healthy 5 allowed 2 SufficientPods"),
	)

	It("expects nothing of bare pods, and so allows nothing", func() {
		w.create(barePod("one", "web"))
		w.create(budget("web", nil, limit("1")))
		Expect(standing()).To(Equal("expected 0 desired 0 healthy 1 allowed 0 InsufficientPods"))
		Expect(w.since(0, "UnmanagedPods", "")).To(HaveLen(1))
	})

	It("fails on an owner that has no scale", func() {
		w.create(daemonSet("web", "0", "1"))
		w.create(budget("web", nil, limit("1")))
		Expect(standing()).To(HaveSuffix("allowed 0 SyncFailed"))
	})

	It("remembers the most pods of an unknown owner, also across a restart", func() {
		for _, name := range []string{"a", "b", "c"} {
			pod := barePod(name, "web")
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Herd", Name: "web", UID: "herd", Controller: new(true)}}
			w.create(pod)
		}
		w.create(budget("web", nil, limit("1")))
		Expect(standing()).To(Equal("expected 3 desired 2 healthy 3 allowed 1 SufficientPods"))
		Expect(w.evict(w.pods("web")[0])).To(Succeed())
		Expect(standing()).To(Equal("expected 3 desired 2 healthy 2 allowed 0 InsufficientPods"))
		Expect(w.Restart("disruption-controller", time.Second)).To(Succeed())
		Expect(standing()).To(Equal("expected 3 desired 2 healthy 2 allowed 0 InsufficientPods"))
	})

	It("does not give an eviction back while its view still shows the pod", func() {
		w.create(barePod("a", "web"))
		w.create(barePod("b", "web"))
		w.create(budget("web", limit("1"), nil))
		w.settle()
		w.StaleCache("disruption-controller", "Pod", 10*time.Minute, time.Hour)
		Expect(w.evict(w.pods("web")[0])).To(Succeed())
		w.run(time.Minute)
		Expect(kube.Budgets.Get(w.View(), shop, "web").Status.DisruptedPods).To(HaveKey("a"))
		w.run(2 * time.Minute)
		Expect(kube.Budgets.Get(w.View(), shop, "web").Status.DisruptedPods).To(BeEmpty())
		Expect(w.evict(w.pods("web")[0])).To(MatchError(ContainSubstring("disruption budget")))
	})
})
