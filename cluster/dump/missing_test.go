package dump_test

import (
	"maps"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
)

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

var _ = Describe("What a dump lacks", func() {
	namespace := func(name string) object {
		return parse("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)
	}
	volumeOf := func(namespace string) object {
		return parse(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v, uid: v}, spec: {claimRef: {namespace: %s, name: data}}, status: {phase: Bound}}`, namespace)
	}
	noPods, noBudgets := asYAML(typedList("v1", "Pod")), asYAML(typedList("policy/v1", "PodDisruptionBudget"))
	platform := files{
		"x/cluster-scoped-resources/core/nodes/a.yaml":                asYAML(nodeA),
		"x/namespaces/openshift-cluster-version/core/pods.yaml":       noPods,
		"x/namespaces/openshift-dns/policy/poddisruptionbudgets.yaml": noBudgets,
		"x/namespaces/kube-public/kube-public.yaml":                   asYAML(namespace("kube-public")),
	}
	withShop := with(platform, files{"inspect/namespaces/shop/core/pods.yaml": asYAML(list(web1))})
	bundle := files{
		"cluster-info/cluster_version.json":                  `{"info": {"gitVersion": "v1.23.5"}, "string": "v1.23.5"}`,
		"cluster-resources/nodes.json":                       asJSON(list(nodeA)),
		"cluster-resources/namespaces.json":                  asJSON(list(namespace("shop"), namespace("idle"))),
		"cluster-resources/pods/shop.json":                   asJSON(list(web1)),
		"cluster-resources/pods/idle.json":                   "[]",
		"cluster-resources/pod-disruption-budgets/shop.json": "[]",
		"cluster-resources/jobs-errors.json":                 "null",
		"cluster-resources/events-errors.json":               `{"shop": "forbidden"}`,
	}

	DescribeTable("is not checked", func(all files, subject, message string, missing dump.Missing) {
		d := must(readFolder(all))
		Expect(subjects(d, dump.NotChecked)).To(ConsistOf(subject))
		Expect(d.Notes).To(ContainElement(HaveField("Message", ContainSubstring(message))))
		Expect(d.Missing).To(ConsistOf(And(HaveField("Kind", missing.Kind), HaveField("Namespace", missing.Namespace))))
	},
		Entry("a must-gather of the platform alone", platform, "Namespace", "only the platform's", dump.Missing{}),
		Entry("a namespace that only a volume names", with(withShop, files{"x/cluster-scoped-resources/core/persistentvolumes/v.yaml": asYAML(volumeOf("db"))}),
			"Namespace", "db: a volume is bound", dump.Missing{Namespace: "db"}),
		Entry("a namespace of which only the budgets were gathered", with(platform, files{"x/namespaces/shop/policy/poddisruptionbudgets.yaml": asYAML(budget)}),
			"Namespace", "shop: the dump names it", dump.Missing{Namespace: "shop"}),
		Entry("kubectl's output for one namespace", files{"a.yaml": asYAML(list(nodeA, web1, budget, volumeOf("db"))), "b.yaml": asYAML(typedList("v1", "PersistentVolumeClaim"))},
			"Namespace", "db", dump.Missing{Namespace: "db"}),
		Entry("a namespace that a bundle passed over", with(bundle, files{"cluster-resources/namespaces.json": asJSON(list(namespace("shop"), namespace("db")))}),
			"Namespace", "db", dump.Missing{Namespace: "db"}),
		Entry("a bundle's list that failed in a namespace", with(bundle, files{"cluster-resources/pod-disruption-budgets-errors.json": `{"shop": "forbidden"}`}),
			"PodDisruptionBudget", "failed in shop", dump.Missing{Kind: kube.Budgets.GroupKind, Namespace: "shop"}),
		Entry("a bundle's list that failed whole", with(bundle, files{"cluster-resources/validating-webhook-configurations-errors.json": `["forbidden"]`}),
			"ValidatingWebhookConfiguration", "failed, so", dump.Missing{Kind: kube.ValidatingWebhooks.GroupKind}),
	)

	DescribeTable("leaves the answer alone", func(all files, kind, subject string) {
		d := must(readFolder(all))
		Expect(subjects(d, dump.NotChecked)).To(BeEmpty())
		Expect(subjects(d, kind)).To(ContainElement(subject))
	},
		Entry("a must-gather with one's own namespaces added", withShop, dump.Assumed, "Namespace"),
		Entry("a list that failed where no pod runs", with(bundle, files{"cluster-resources/pod-disruption-budgets-errors.json": `{"idle": "forbidden"}`}), dump.Input, "PodDisruptionBudget"),
		Entry("a list that has no bearing on a drain", with(bundle, files{"cluster-resources/roles-errors.json": `{"shop": "forbidden"}`}), dump.Input, "Role"),
	)

	It("is nothing in a whole bundle, which has the server's version", func() {
		Expect(readFolder(bundle)).To(And(HaveField("Missing", BeEmpty()), HaveField("Notes", BeEmpty()), HaveField("ServerVersion", "v1.23.5")))
	})
})

var _ = Describe("A hand-written manifest", func() {
	const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
`
	edited := func(old, text string) string { return strings.Replace(deployment, old, text, 1) }

	DescribeTable("is refused as kubectl would refuse it", func(text, message string) {
		Expect(readFolder(files{"a.yaml": asYAML(nodeA), "b.yaml": text})).Error().To(MatchError(MatchRegexp("^d/b.yaml:1: .*" + message)))
		Expect(readFolder(files{"a.yaml": asYAML(nodeA), "b.json": asJSON(parse("%s", text))})).Error().To(MatchError(MatchRegexp("^d/b.json:1: .*" + message)))
	},
		Entry("a misspelt field", edited("{containers", "{nodeSelecter: {}, containers"), "spec.template.spec.nodeSelecter"),
		Entry("a field in the wrong case", edited("  selector", "  Replicas: 2\n  selector"), "spec.Replicas"),
		Entry("a misspelt field of a rarer kind", "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, handler: a, overheads: {}}", "overheads"),
		Entry("no apiVersion", edited("apiVersion: apps/v1\n", ""), "has no apiVersion"),
		Entry("no kind", edited("kind: Deployment\n", ""), "has no kind"),
		Entry("a misspelt group", edited("apps/v1", "app/v1"), "write apiVersion: apps/v1"),
		Entry("a group that does not exist", edited("apps/v1", "apps.k8s.io/v1"), "write apiVersion: apps/v1"),
		Entry("a selector that misses the template", edited("{app: web}", "{app: shop}"), "does not match template"),
		Entry("a number as text", `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: "2"}}`, "spec.minAvailable"),
	)

	It("may have unknown fields and values once a server has stored it", func() {
		stored := strings.NewReplacer("{name: web}", "{name: web, uid: u}", "{containers", "{fromTheFuture: 1, dnsPolicy: Newer, containers").Replace(deployment)
		Expect(readText(stored)).To(HaveField("Objects", HaveLen(1)))
		Expect(readText(asJSON(parse("%s", stored)))).To(HaveField("Objects", HaveLen(1)))
	})
})
