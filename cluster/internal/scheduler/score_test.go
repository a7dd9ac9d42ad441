package scheduler_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("Scoring", func() {
	// choices returns the nodes that pod p goes to over several seeds.
	choices := func(second *corev1.Node, objects ...kube.Object) (nodes []string) {
		for seed := range uint64(12) {
			r := rig.New(GinkgoT(), seed, rig.Node("n1", "a"), second)
			r.Create(objects...)
			nodes = append(nodes, r.Where("p"))
		}
		slices.Sort(nodes)
		return slices.Compact(nodes)
	}
	plain := rig.Node("n2", "b")
	// Without another reason, this sends a pod to n1.
	ballast := rig.Pod("ballast", rig.On("n2"), rig.CPU("1"))
	sibling := rig.Pod("sibling", rig.On("n1"), rig.App("web"))

	It("leaves a tie to the seed", func() { Expect(choices(plain, rig.Pod("p"))).To(ConsistOf("n1", "n2")) })

	DescribeTable("prefers", func(want string, second *corev1.Node, objects ...kube.Object) {
		Expect(choices(second, objects...)).To(ConsistOf(want))
	},
		Entry("the emptier node", "n1", plain, ballast, rig.Pod("p")),
		Entry("the better balanced node", "n2", plain, rig.Pod("cpu", rig.On("n1"), rig.CPU("1"), rig.Requests("memory", "0")),
			rig.Pod("memory", rig.On("n2"), rig.CPU("0"), rig.Requests("memory", "4Gi")), rig.Pod("p", rig.CPU("1"))),
		Entry("the node that the pod prefers", "n2", plain, ballast, rig.Pod("p", func(pod *corev1.Pod) {
			affinityOf(pod).NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
				{Weight: 1, Preference: rig.NodesWith(zone, "b").NodeSelectorTerms[0]},
			}
		})),
		Entry("to be away from a pod that it dislikes", "n2", plain, ballast, sibling, rig.Pod("p", dislikes("web"))),
		Entry("to be away from a pod that dislikes it", "n2", plain, ballast, rig.Pod("other", rig.On("n1"), dislikes("web")), rig.Pod("p", rig.App("web"))),
		Entry("an untainted node, even beside a pod that it dislikes", "n1",
			rig.Node("n2", "b", rig.Tainted("UpdateInProgress", corev1.TaintEffectPreferNoSchedule)), sibling, rig.Pod("p", dislikes("web"))),
		Entry("to spread as asked", "n2", plain, ballast, sibling, rig.Pod("p", spreads("web", zone, softly))),
		Entry("to spread the pods of a Service", "n2", plain, ballast, sibling, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
			Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80}}},
		}, rig.Pod("p", rig.App("web"))),
		Entry("the node that has the image", "n2", rig.Node("n2", "b", func(node *corev1.Node) {
			node.Status.Images = []corev1.ContainerImage{{Names: []string{"app:1"}, SizeBytes: 1 << 30}}
		}), ballast, rig.Pod("p")),
	)
})
