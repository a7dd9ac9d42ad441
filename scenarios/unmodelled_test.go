package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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
		Entry(nil, "readiness gates", setWith("", "readinessGates: [{conditionType: example.com/up}]", "")),
		Entry(nil, "initial delay of 5m0s", setWith("", "", fmt.Sprintf(probe, 300))),
		Entry(nil, "ConfigMap settings is assumed to get its key a", setWith("", "", fmt.Sprintf(variable, "key: a"))),
		Entry(nil, "its key b", setWith("", "volumes: [{name: v, configMap: {name: settings, items: [{key: b, path: b}]}}]", "")),
		Entry(nil, "maxUnavailable", setWith("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", "", "")),
		Entry(nil, "node-local", setWith(claims, "", ""), fmt.Sprintf(class, "rancher.io/local-path")),
		Entry(nil, "namespace's node selector", setWith("", "", ""), confined),
		Entry(nil, "RuntimeClass", setWith("", "runtimeClassName: vm", ""),
			"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm, scheduling: {nodeSelector: {a: b}}}"),
		Entry(nil, "scheduling gates", setWith("", "schedulingGates: [{name: example.com/queue}]", "")),
		Entry(nil, "preStop", setWith("", "terminationGracePeriodSeconds: 3600", hook)),
		Entry(nil, "keep its replicas", `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop,
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: u, controller: true}]},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: c}]}}}}`),
		Entry(nil, "storage capacity", fmt.Sprintf(driver, true)),
		Entry(nil, "activeDeadlineSeconds", fmt.Sprintf(job, "activeDeadlineSeconds: 60", "")),
		Entry(nil, "completion indexes", fmt.Sprintf(job, "", "completionMode: Indexed")),
		Entry(nil, "failure and success policies", fmt.Sprintf(job, "", "podFailurePolicy: {rules: []}")),
	)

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
