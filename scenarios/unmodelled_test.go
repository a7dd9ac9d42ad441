package scenarios_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
)

// setWith is the StatefulSet shop/db, with more fields in its spec, its pod and its container.
func setWith(spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: c, %s}], %s}}, %s}}`, container, pod, spec)
}

var _ = Describe("What the model leaves out", func() {
	const (
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {known: ''}}"
		confined = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {openshift.io/node-selector: a=b}}}"
		claims   = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: own, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
		class    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: own}, provisioner: %s}"
		driver   = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {storageCapacity: %t}}"
		job      = `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: shop},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: c}], %s}}, %s}}`
		hook     = "lifecycle: {preStop: {exec: {command: [hand-over]}}}"
		probe    = "readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: %d}"
		variable = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, %s}}}]"
	)
	nodes := []string{dumpedNode("w0", "a: b"), dumpedNode("w1", "a: b"), noBudgets, settings}

	DescribeTable("gets a warning", func(about string, objects ...string) {
		Expect(rehearse(append(objects, nodes...)...).Warnings).To(
			ContainElement(And(HaveField("Invariant", "not-modelled"), HaveField("Message", ContainSubstring(about)))))
	},
		func(about string, _ ...string) string { return about },
		Entry(nil, "ConfigMap settings is assumed to get its key a", setWith("", "", fmt.Sprintf(variable, "key: a"))),
		Entry(nil, "its key b", setWith("", "volumes: [{name: v, configMap: {name: settings, items: [{key: b, path: b}]}}]", "")),
		Entry(nil, "maxUnavailable", setWith("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", "", "")),
		Entry(nil, "scheduling gates", setWith("", "schedulingGates: [{name: example.com/queue}]", "")),
		Entry(nil, "storage capacity", fmt.Sprintf(driver, true)),
		Entry(nil, "activeDeadlineSeconds", fmt.Sprintf(job, "activeDeadlineSeconds: 60", "")),
		Entry(nil, "completion indexes", fmt.Sprintf(job, "", "completionMode: Indexed")),
		Entry(nil, "failure and success policies", fmt.Sprintf(job, "", "podFailurePolicy: {rules: []}")),
	)

	DescribeTable("is modelled where it decides how long a pod is down", func(least time.Duration, set string) {
		result := rehearse(append([]string{set}, nodes...)...)
		Expect(result).NotTo(WarnOf("not-modelled"))
		Expect(result.Warnings).To(ContainElement(And(HaveField("Invariant", "available"),
			WithTransform(func(f invariant.Finding) float64 { return f.To - f.From }, BeNumerically(">=", least.Seconds())))))
	},
		Entry("a probe's delay", 5*time.Minute, setWith("", "", fmt.Sprintf(probe, 300))),
		Entry("a preStop sleep", 10*time.Minute, setWith("", "terminationGracePeriodSeconds: 3600", "lifecycle: {preStop: {sleep: {seconds: 600}}}")),
	)

	It("applies the node selector of a RuntimeClass", func() {
		const vm = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm, scheduling: {nodeSelector: {a: b}}}"
		result := rehearse(setWith("", "runtimeClassName: vm", ""), vm, dumpedNode("w0", "a: b"), dumpedNode("w1", "a: c"), noBudgets)
		Expect(result).NotTo(WarnOf("not-modelled"))
		Expect(kube.Pods.List(cluster.ViewOf(result.Objects), "shop")).To(ConsistOf(HaveField("Spec.NodeName", "w0")))
	})

	It("is inconclusive about a namespace's node selector, which it does not apply", func() {
		Expect(rehearse(append([]string{setWith("", "", ""), confined}, nodes...)...)).To(
			And(HaveField("Verdict", scenarios.Inconclusive), WarnOf("not-checked", "StatefulSet/shop/db")))
	})

	It("keeps the pod of a node-local volume on its node", func() {
		result := rehearse(append([]string{setWith(claims, "", ""), fmt.Sprintf(class, "rancher.io/local-path")}, nodes...)...)
		Expect(result.Warnings).To(ContainElement(And(HaveField("Invariant", "available"),
			WithTransform(func(f invariant.Finding) float64 { return f.To - f.From }, BeNumerically(">", 120)))), "it is down for the whole reboot")
	})

	DescribeTable("gets none where it makes no difference", func(objects ...string) {
		Expect(rehearse(append(objects, nodes...)...)).NotTo(WarnOf("not-modelled"))
	},
		Entry("a short probe delay", setWith("", "", fmt.Sprintf(probe, 10))),
		Entry("a key that is there", setWith("", "", fmt.Sprintf(variable, "key: known"))),
		Entry("an optional key", setWith("", "", fmt.Sprintf(variable, "key: a, optional: true"))),
		Entry("a namespace's node selector that the template has too", setWith("", "nodeSelector: {a: b}", ""), confined),
		Entry("a hook within the usual grace period", setWith("", "", hook)),
		Entry("network disks", setWith(claims, "", ""), fmt.Sprintf(class, "disk.example.com"), fmt.Sprintf(driver, false)),
	)
})
