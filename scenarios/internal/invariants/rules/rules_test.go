package rules

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/sim"
)

func TestRules(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Rules")
}

// Generated scenarios show that the real orchestrator passes, and `make mutants` that a wrong one does not.
var _ = DescribeTable("A write that no rule asks for", func(judge func(Input) *Judge, write func(kubernetes.Interface) error, message string) {
	kernel := sim.New(sim.Options{})
	c, err := cluster.New(kernel, cluster.Options{})
	Expect(err).NotTo(HaveOccurred())
	Expect(c.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}})).To(Succeed())
	judgeOf := func(actor string) *Judge {
		return judge(Input{Kernel: kernel, View: c.View(), Observe: c.Observe, Follow: func(func(sim.Event)) {}, Faults: func() []faults.Active { return nil }, Actor: actor})
	}
	ofWriter, ofBystander := judgeOf("writer"), judgeOf("bystander")
	writer := kernel.NewActor("writer")
	writer.After(time.Second, func() { Expect(write(c.Connect(writer).Kubernetes)).To(Succeed()) })
	Expect(kernel.Run(time.Minute)).To(Succeed())

	Expect(ofWriter.findings).To(ContainElement(HaveField("Message", ContainSubstring(message))))
	Expect(ofBystander.findings).To(BeEmpty())
},
	Entry("fails the orchestrator", func(in Input) *Judge { return Orchestrator(in, nil, false, Forecasts{}) }, func(client kubernetes.Interface) error {
		_, err := client.CoreV1().Namespaces().Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "stray"}}, metav1.CreateOptions{})
		return err
	}, "is not of the release in force"),
	Entry("fails the node pools", func(in Input) *Judge { return Pools(in, PoolOptions{}) }, func(client kubernetes.Interface) error {
		node, err := client.CoreV1().Nodes().Get(context.Background(), "worker", metav1.GetOptions{})
		if err == nil {
			node.Spec.Unschedulable = true
			_, err = client.CoreV1().Nodes().Update(context.Background(), node, metav1.UpdateOptions{})
		}
		return err
	}, "spec.unschedulable"),
)
