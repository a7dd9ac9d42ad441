package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("Deletion", func() {
	var w *world
	var web kube.Object
	BeforeEach(func() {
		w = newWorld(2)
		web = w.create(deployment("web", 2, "1", "0"))
		w.settle()
	})
	ref := func(owner kube.Object) metav1.OwnerReference {
		kind := owner.GetObjectKind().GroupVersionKind()
		return metav1.OwnerReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: owner.GetName(), UID: owner.GetUID(), BlockOwnerDeletion: new(true)}
	}
	config := func(name string, owners ...metav1.OwnerReference) kube.Object {
		return w.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: name, OwnerReferences: owners}})
	}

	It("takes the dependents, also if the collector was down at the time", func() {
		Expect(w.Restart("garbage-collector", time.Minute)).To(Succeed())
		w.remove(web, metav1.DeletePropagationBackground)
		w.run(59 * time.Second)
		Expect(w.count("web", kube.PodServing)).To(Equal(2))
		w.settle()
		Expect(w.pods("web")).To(BeEmpty())
		Expect(kube.ReplicaSets.List(w.View(), shop)).To(BeEmpty())
	})

	It("in the foreground takes the owner last", func() {
		var gone []string
		w.Observe(func(exchange kube.Exchange) {
			for _, change := range exchange.Changes {
				if change.New == nil {
					gone = append(gone, change.Kind.Kind)
				}
			}
		})
		w.remove(web, metav1.DeletePropagationForeground)
		w.settle()
		Expect(gone).To(Equal([]string{"Pod", "Pod", "ReplicaSet", "Deployment"}))
	})

	It("in the foreground gets through a cycle of owners", func() {
		first := config("first")
		second := config("second", ref(first))
		edit(w, kube.ConfigMaps, shop, "first", func(c *corev1.ConfigMap) { c.OwnerReferences = []metav1.OwnerReference{ref(second)} })
		w.remove(first, metav1.DeletePropagationForeground)
		w.settle()
		Expect(kube.ConfigMaps.List(w.View(), shop)).To(BeEmpty())
	})

	It("can leave orphans, which a successor adopts with no pod replaced", func() {
		mark := w.mark()
		w.remove(web, metav1.DeletePropagationOrphan)
		w.settle()
		Expect(kube.ReplicaSets.List(w.View(), shop)).To(ConsistOf(HaveField("OwnerReferences", BeEmpty())))
		successor := w.create(deployment("web", 2, "1", "0"))
		w.settle()
		Expect(kube.ReplicaSets.Owned(w.View(), successor.GetUID())).To(HaveLen(1))
		Expect(w.since(mark, "", "Pod")).To(BeEmpty())
	})

	It("spares an orphan that the collector saw too late", func() {
		w.StaleCache("garbage-collector", "ConfigMap", time.Minute, time.Minute)
		config("late", ref(web))
		w.remove(web, metav1.DeletePropagationOrphan)
		w.settle()
		Expect(kube.ConfigMaps.List(w.View(), shop)).To(ConsistOf(HaveField("OwnerReferences", BeEmpty())))
	})

	It("spares what has another owner, even one that was never seen", func() {
		unseen := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "elsewhere", UID: "unseen"}
		config("shared", ref(web), unseen)
		w.remove(web, metav1.DeletePropagationBackground)
		Expect(w.Restart("garbage-collector", time.Minute)).To(Succeed())
		w.settle()
		Expect(kube.ConfigMaps.List(w.View(), shop)).To(ConsistOf(HaveField("OwnerReferences", ConsistOf(unseen))))
	})

	It("of a namespace ends once all in it is gone", func() {
		w.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "held", Finalizers: []string{"example.com/hold"}}})
		w.remove(kube.Namespaces.Get(w.View(), "", shop), metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.pods("web")).To(BeEmpty())
		Expect(kube.Namespaces.Get(w.View(), "", shop)).NotTo(BeNil())
		edit(w, kube.ConfigMaps, shop, "held", func(c *corev1.ConfigMap) { c.Finalizers = nil })
		w.settle()
		Expect(kube.Namespaces.Get(w.View(), "", shop)).To(BeNil())
	})
})

var _ = Describe("An aggregated ClusterRole", func() {
	It("has the rules of the roles that it selects, each once", func() {
		w := newWorld(0)
		rule := func(verb string) rbacv1.PolicyRule {
			return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{"pods"}}
		}
		part := func(name string, rules ...rbacv1.PolicyRule) kube.Object {
			return w.create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: selector("part").MatchLabels}, Rules: rules})
		}
		rules := func() []rbacv1.PolicyRule {
			w.settle()
			return kube.ClusterRoles.Get(w.View(), "", "whole").Rules
		}
		w.create(&rbacv1.ClusterRole{
			ObjectMeta:      metav1.ObjectMeta{Name: "whole"},
			AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{*selector("part")}},
		})
		second := part("b", rule("list"), rule("get"))
		part("a", rule("get"))
		Expect(rules()).To(Equal([]rbacv1.PolicyRule{rule("get"), rule("list")}))
		w.remove(second, metav1.DeletePropagationBackground)
		Expect(rules()).To(Equal([]rbacv1.PolicyRule{rule("get")}))
	})
})
