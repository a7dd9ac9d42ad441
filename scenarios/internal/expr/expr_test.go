package expr_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/expr"
	"github.com/upsim/upsim/sim"
)

func TestExpr(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conditions")
}

const objects = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default, labels: {e: "5", b: "2", d: "4", a: "1", c: "3"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
status: {conditions: [{type: Available, status: "False", reason: MinimumReplicasUnavailable}]}
---
{apiVersion: v1, kind: Node, metadata: {name: worker-0}}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: nodes.example.com}
spec: {group: example.com, version: v1, scope: Cluster, names: {kind: Node, plural: nodes}}
---
{apiVersion: example.com/v1, kind: Node, metadata: {name: settings}}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, version: v1, names: {kind: Widget, plural: widgets}}
`

func pod(name, app, ready string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default, labels: {app: %s}},
 spec: {containers: [{name: web, image: web}]}, status: {conditions: [{type: Ready, status: "%s"}]}}`, name, app, ready)
}

func restore(c *cluster.Cluster, texts ...string) {
	GinkgoHelper()
	documents, _, err := manifest.Parse("test", []byte("---\n"+strings.Join(texts, "\n---\n")))
	Expect(err).NotTo(HaveOccurred())
	for _, document := range documents {
		Expect(c.Write(kube.Request{Verb: kube.Restore, Object: document.Object})).Error().NotTo(HaveOccurred())
	}
}

func newCluster() *cluster.Cluster {
	GinkgoHelper()
	kernel := sim.New(sim.Options{Seed: 1})
	DeferCleanup(kernel.Close)
	c, err := cluster.New(kernel, cluster.Options{APIOnly: true})
	Expect(err).NotTo(HaveOccurred())
	restore(c, objects, pod("web-a", "web", "True"), pod("web-b", "web", "False"), pod("other", "other", "True"))
	return c
}

func compile(source string) *expr.Condition {
	GinkgoHelper()
	condition, err := expr.Compile(source)
	Expect(err).NotTo(HaveOccurred())
	return condition
}

var _ = Describe("A condition", func() {
	var c *cluster.Cluster
	BeforeEach(func() { c = newCluster() })

	DescribeTable("reads the cluster",
		func(source string) {
			Expect(compile(source).Eval(c.View())).To(BeTrue())
			Expect(compile("!(" + source + ")").Eval(c.View())).To(BeFalse())
		},
		func(source string) string { return source },
		Entry(nil, `object("Deployment/default/web").spec.replicas == 2`),
		Entry(nil, `exists("Node/worker-0") && !exists("Node/worker-1")`),
		Entry(nil, `!exists("Job/default/x") && !exists("Widget/default/x")`),
		Entry(nil, `ready("Deployment/default/web") == 1 && ready("Pod/default/web-b") == 0`),
		Entry(nil, `pods("Deployment/default/web").map(p, p.metadata.name) == ["web-a", "web-b"]`),
		Entry(nil, `list("Pod").size() == 3 && list("Pod", "kube-system") == []`),
		Entry(nil, `list("Node").size() == 1 && exists("Node/settings")`),
		Entry(nil, `condition("Deployment/default/web", "Available").reason.startsWith("Minimum")`),
		Entry(nil, `condition("Deployment/default/web", "Available").message == ""`),
		Entry(nil, `!object("Node/worker-0").spec.?unschedulable.orValue(false)`),
		Entry(nil, `object("Deployment/default/web").metadata.labels.map(k, k).join("") == "abcde"`),
		Entry(nil, `{"f": 1, "b": 1, "e": 1, "a": 1, "d": 1, "c": 1}.filter(k, true).join("") == "abcdef"`),
	)

	DescribeTable("is neither true nor false when something is missing",
		func(source, says string) {
			holds, err := compile(source).Eval(c.View())
			Expect(holds).To(BeFalse())
			Expect(err).To(MatchError(expr.ErrMissing))
			Expect(err).To(MatchError(ContainSubstring(says)))
		},
		Entry("an object", `ready("Deployment/default/wbe") >= 0`, "Deployment/default/wbe"),
		Entry("a field", `object("Deployment/default/web").spec.replcias != 0`, `"replcias"`),
		Entry("a field, in a loop", `list("Pod").all(p, p.spec.nodeNmae != "x")`, `"nodeNmae"`),
		Entry("an item", `list("Pod")[3].kind != "x"`, "item 3"),
		Entry("a condition", `condition("Deployment/default/web", "Failing").status != "True"`, "condition Failing"),
		Entry("a kind, in exists", `!exists("Deploymnet/default/web")`, `"Deploymnet"`),
		Entry("a kind, in list", `list("Pods").all(p, false)`, `"Pods"`),
		Entry("a namespace", `list("Pod", "no-such").all(p, false)`, "Namespace/no-such"),
	)

	DescribeTable("is refused when compiled",
		func(source, says string) { Expect(expr.Compile(source)).Error().To(MatchError(ContainSubstring(says))) },
		Entry("not boolean", `ready("Pod/a/b")`, "must give true or false, but gives int"),
		Entry("bad syntax", `true &&`, "at character 8"),
		Entry("an unknown function", `redy("Pod/a/b") > 0`, "undeclared reference to 'redy', at"),
		Entry("a wrong argument", `exists(3)`, "applied to '(int)'"),
		Entry("a bad subject", `exists("web")`, "write Kind/namespace/name"),
	)

	DescribeTable("fails when evaluated",
		func(source, says string) {
			_, err := compile(source).Eval(c.View())
			Expect(err).To(MatchError(ContainSubstring(says)))
			Expect(err).NotTo(MatchError(expr.ErrMissing))
		},
		Entry("not boolean", `object("Node/worker-0").kind`, "but gives string"),
		Entry("no pods to count", `ready("Node/worker-0") == 1`, "selects no pods"),
		Entry("no history", `creations("Pod/default/web-a") == 0`, "cannot be used in atEnd"),
		Entry("too costly", "'x'"+strings.Repeat(".replace('x', 'xxxxxxxxxx')", 12)+" == ''", "cost limit"),
	)

	Describe("that is watched", func() {
		var reports []string
		watch := func(source string) (stop func()) {
			reports = nil
			return compile(source).Watch(c.View(), func(holds bool, err error) { reports = append(reports, fmt.Sprint(holds, err)) })
		}
		remove := func(name string) {
			Expect(c.Write(kube.Request{Verb: kube.Delete, Kind: kube.Pods.GroupKind, Namespace: "default", Name: name})).Error().NotTo(HaveOccurred())
		}

		It("reports at once, then on writes to what it read, until stopped", func() {
			stop := watch(`ready("Deployment/default/web") == 2`)
			restore(c, `{apiVersion: v1, kind: Node, metadata: {name: worker-1}}`)
			restore(c, pod("web-c", "web", "True"))
			stop()
			remove("web-c")
			Expect(reports).To(Equal([]string{"false <nil>", "true <nil>"}))
		})

		It("follows what each evaluation reads", func() {
			watch(`exists("Pod/default/first") && ready("Pod/default/second") == 1`)
			restore(c, pod("first", "x", "True"), pod("second", "x", "True"))
			Expect(reports).To(Equal([]string{"false <nil>", "false Pod/default/second not found", "true <nil>"}))
		})

		It("counts creations, also while the object is gone", func() {
			watch(`creations("Pod/default/web-a") < 2`)
			for range 2 {
				remove("web-a")
				restore(c, pod("web-a", "web", "True"))
			}
			Expect(reports).To(Equal([]string{"true <nil>", "true <nil>", "true <nil>", "true <nil>", "false <nil>"}))
			watch(`creations("Pod/default/wbe-a") < 2`)
			Expect(reports).To(Equal([]string{"false Pod/default/wbe-a not found"}))
		})
	})

	It("is compiled once, and judges several clusters at once", func() {
		const source = `ready("Deployment/default/web") == 1`
		Expect(compile(source)).To(BeIdenticalTo(compile(source)))
		other := newCluster()
		restore(other, pod("web-c", "web", "True"))
		var group sync.WaitGroup
		for each, want := range map[*cluster.Cluster]bool{c: true, other: false} {
			group.Go(func() {
				defer GinkgoRecover()
				for range 200 {
					Expect(compile(source).Eval(each.View())).To(Equal(want))
				}
			})
		}
		group.Wait()
	})
})
