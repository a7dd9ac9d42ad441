package merge_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// expectChanges takes the wanted changes as paths below a prefix.
func expectChanges(changes []string, prefix string, want []string) {
	GinkgoHelper()
	for i := range changes {
		changes[i] = strings.TrimPrefix(changes[i], prefix)
	}
	Expect(changes).To(ConsistOf(want))
}

var _ = DescribeTable("a container",
	func(from, to string, want ...string) {
		deployment := func(fields string) string {
			return workload("Deployment", "", "volumes: [{name: v}], containers: [{name: a, image: 'a:1', "+fields+"}]")
		}
		expectChanges(newBench().changes(deployment(from), deployment(to)), "spec.template.spec.containers[a].", want)
	},
	Entry("loses an omitted command, args and resources", "command: [p], args: [q], resources: {limits: {cpu: 1}}", "",
		"command[0]=", "args[0]=", "resources.limits="),
	Entry("keeps an omitted workingDir", "workingDir: /a", ""),
	Entry("takes a new workingDir", "workingDir: /a", "workingDir: /b", "workingDir=/b"),
	Entry("keeps what is not merged", "", "imagePullPolicy: Always, terminationMessagePolicy: FallbackToLogsOnError, startupProbe: {exec: {command: [p]}}"),
	Entry("takes the order of env", "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", `env=["B","A"]`),
	Entry("loses omitted env and envFrom", "env: [{name: A}], envFrom: [{secretRef: {name: s}}]", "", "env[A]=", "envFrom[0]="),
	Entry("loses a port that is not last", "ports: [{name: p, containerPort: 1}, {name: q, containerPort: 2}]", "ports: [{name: q, containerPort: 3}]",
		"ports[p]=", "ports[q].containerPort=3"),
	Entry("tells unnamed ports apart", "ports: [{containerPort: 1}, {containerPort: 1, protocol: UDP}, {containerPort: 2}]",
		"ports: [{containerPort: 1, protocol: UDP}, {containerPort: 2}]", "ports[1/TCP]="),
	Entry("pairs off unnamed ports of one number", "ports: [{containerPort: 1, hostPort: 5}, {containerPort: 1, hostPort: 6}]",
		"ports: [{containerPort: 1, hostPort: 5}, {containerPort: 1, hostPort: 7}]", "ports[1/TCP#2].hostPort=7"),
	Entry("keys mounts by path", "volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]", "volumeMounts: [{name: v, mountPath: /b, readOnly: true}]",
		"volumeMounts[/a]=", "volumeMounts[/b].readOnly=true"),
	Entry("loses an omitted probe", "livenessProbe: {exec: {command: [p]}}", "", "livenessProbe="),
	Entry("takes a probe's numbers and not its grace", "livenessProbe: {exec: {command: [p]}, periodSeconds: 3}",
		"livenessProbe: {exec: {command: [p]}, timeoutSeconds: 2, terminationGracePeriodSeconds: 9}", "livenessProbe.periodSeconds=10", "livenessProbe.timeoutSeconds=2"),
	Entry("takes a first security context whole", "", "securityContext: {runAsGroup: 1}", `securityContext={"runAsGroup":1}`),
	Entry("loses an omitted security context", "securityContext: {runAsGroup: 1}", "", "securityContext="),
	Entry("merges a security context by field",
		"securityContext: {runAsUser: 1, runAsGroup: 1, capabilities: {drop: [A]}, seLinuxOptions: {user: u}}",
		"securityContext: {runAsGroup: 2, capabilities: {drop: [B]}, seLinuxOptions: {role: r}}",
		"securityContext.runAsUser=", "securityContext.capabilities.drop[1]=B", "securityContext.seLinuxOptions.role=r"),
)

var _ = DescribeTable("a pod template",
	func(from, to string, want ...string) {
		changes := newBench().changes(workload("DaemonSet", "", oneContainer+from), workload("DaemonSet", "", oneContainer+to))
		// The server counts a DaemonSet's templates in an annotation.
		if len(changes) > 0 && strings.HasPrefix(changes[0], "metadata.annotations[deprecated") {
			changes = changes[1:]
		}
		expectChanges(changes, "spec.template.spec.", want)
	},
	Entry("loses a container and keeps the live order", "initContainers: [{name: i, image: i}, {name: j, image: j}, {name: k, image: k}]",
		"initContainers: [{name: k, image: k}, {name: j, image: j}]", "initContainers[i]="),
	Entry("goes back to defaults", "hostNetwork: true, dnsPolicy: Default, terminationGracePeriodSeconds: 5, automountServiceAccountToken: false", "",
		"hostNetwork=", "dnsPolicy=ClusterFirst", "terminationGracePeriodSeconds=30", "automountServiceAccountToken="),
	Entry("keeps omitted names and affinity", "serviceAccountName: s, priorityClassName: p, affinity: {podAffinity: {}}", ""),
	Entry("keeps what is not merged", "", "hostPID: true, imagePullSecrets: [{name: s}]"),
	Entry("only adds to the node selector", "nodeSelector: {a: b}", "nodeSelector: {c: d}", "nodeSelector.c=d"),
	Entry("keeps the old form of an edited toleration", "tolerations: [{key: k, value: a}]", "tolerations: [{key: k, value: b}]",
		`tolerations[k#2]={"key":"k","value":"b"}`),
	Entry("drops repeats of a toleration", "tolerations: [{key: k}]", "tolerations: [{key: k}, {key: k}]"),
	Entry("replaces and removes volumes", "volumes: [{name: v}, {name: w}]", "volumes: [{name: w, secret: {secretName: s}}]",
		"volumes[v]=", "volumes[w].emptyDir=", `volumes[w].secret={"defaultMode":420,"secretName":"s"}`),
	Entry("survives a projected volume with no token", "volumes: [{name: v, projected: {sources: [{secret: {name: s}}]}}]",
		"volumes: [{name: v, projected: {sources: [{secret: {name: t}}]}}]", "volumes[v].projected.sources[0].secret.name=t"),
	Entry("merges a security context by field", "securityContext: {fsGroup: 1, supplementalGroups: [1], sysctls: [{name: a, value: p}]}",
		"securityContext: {supplementalGroups: [2], sysctls: [{name: b, value: q}]}",
		"securityContext.fsGroup=", "securityContext.supplementalGroups[1]=2", `securityContext.sysctls[b]={"name":"b","value":"q"}`),
	Entry("loses an omitted security context", "securityContext: {supplementalGroups: [1]}", "", "securityContext.supplementalGroups[0]="),
)

func cronJob(spec string) string {
	return "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {" + oneContainer + "restartPolicy: Never}}}}, " + spec + "}}"
}

const (
	getPods     = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}], "
	aggregation = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}"
)

var _ = DescribeTable("an object",
	func(from, to string, want ...string) { Expect(newBench().changes(from, to)).To(ConsistOf(want)) },
	Entry("Deployment: defaults return", workload("Deployment", "replicas: 3, minReadySeconds: 4, revisionHistoryLimit: 2", oneContainer),
		workload("Deployment", "strategy: {type: Recreate}", oneContainer),
		"spec.replicas=1", "spec.minReadySeconds=", "spec.strategy.type=Recreate", "spec.strategy.rollingUpdate="),
	Entry("DaemonSet: the update strategy stays", workload("DaemonSet", "", oneContainer), workload("DaemonSet", "updateStrategy: {type: OnDelete}", oneContainer)),
	Entry("Job: the selector stays", job("backoffLimit: 1"), job("selector: {matchLabels: {a: b}}, activeDeadlineSeconds: 9"),
		"spec.backoffLimit=6", "spec.activeDeadlineSeconds=9"),
	Entry("CronJob", cronJob("schedule: '1 * * * *', suspend: true, concurrencyPolicy: Forbid"), cronJob("schedule: '2 * * * *'"),
		"spec.schedule=2 * * * *", "spec.suspend=false", "spec.concurrencyPolicy=Allow"),
	Entry("Service", service("selector: {a: b}, ports: [{name: p, port: 1}, {name: q, port: 2}]"), service("selector: {c: d}, ports: [{name: q, port: 3}]"),
		"spec.selector.a=", "spec.selector.c=d", "spec.ports[p]=", "spec.ports[q].port=3", "spec.ports[q].targetPort=3"),
	Entry("ConfigMap: data and metadata are only added to",
		"{apiVersion: v1, kind: ConfigMap, metadata: {labels: {a: b}}, data: {a: b}, binaryData: {e: YQ==}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {labels: {c: d}}, data: {c: d}, binaryData: {e: Yg==}}",
		"metadata.labels.c=d", "data.c=d", "binaryData.e=Yg=="),
	Entry("ServiceAccount: secrets stay", "{apiVersion: v1, kind: ServiceAccount, secrets: [{name: s}], automountServiceAccountToken: false}",
		"{apiVersion: v1, kind: ServiceAccount}", "automountServiceAccountToken="),
	Entry("Namespace", "{apiVersion: v1, kind: Namespace}", "{apiVersion: v1, kind: Namespace, metadata: {labels: {a: b}}}", "metadata.labels.a=b"),
	Entry("Role", rbac("Role", getPods), rbac("Role", ""), "rules[0]="),
	Entry("ClusterRole: aggregated rules stay", rbac("ClusterRole", getPods+aggregation), rbac("ClusterRole", aggregation)),
	Entry("ClusterRole: no longer aggregated", rbac("ClusterRole", getPods+aggregation), rbac("ClusterRole", ""), "rules[0]=", "aggregationRule="),
	Entry("RoleBinding", rbac("RoleBinding", "roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: a}]"),
		rbac("RoleBinding", "roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: b}]"), "subjects[0].name=b"),
	Entry("Secret: data is replaced", "{apiVersion: v1, kind: Secret, data: {a: YQ==}}", "{apiVersion: v1, kind: Secret, data: {b: YQ==}}", "data.a=", "data.b=YQ=="),
)

var _ = DescribeTable("a custom resource",
	func(group, kind, from, to string, want ...string) {
		b := newBench()
		b.define(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
		head := "{apiVersion: " + group + "/v1, kind: " + kind + ", "
		Expect(b.changes(head+from+"}", head+to+"}")).To(ConsistOf(want))
	},
	Entry("misses a change to metadata alone", "example.com", "Thing", "spec: {a: b}", "metadata: {labels: {c: d}}, spec: {a: b}"),
	Entry("has its metadata and listed keys replaced", "example.com", "Thing", "metadata: {labels: {a: b}}, spec: {a: b}, other: p",
		"metadata: {labels: {c: d}}, spec: {c: d}", "metadata.labels.a=", "metadata.labels.c=d", "spec.a=", "spec.c=d"),
	Entry("is compared exactly", "example.com", "Thing", "spec: {limits: {a: 1000m}}", "spec: {limits: {a: '1'}, b: c}", "spec.b=c"),
	Entry("ImageStream: tags are added to", "image.openshift.io", "ImageStream",
		"spec: {lookupPolicy: {local: true}, tags: [{name: a}, {name: b, from: {name: p}, annotations: {c: d}}]}", "spec: {tags: [{name: b, from: {name: q}}, {name: c}]}",
		"spec.lookupPolicy.local=false", "spec.tags[b].from.name=q", `spec.tags[c]={"name":"c"}`),
	Entry("SecurityContextConstraints", "security.openshift.io", "SecurityContextConstraints", "allowHostPID: true, allowPrivilegeEscalation: false, users: [a], priority: 1",
		"groups: [b]", "allowHostPID=false", "allowPrivilegeEscalation=true", "users[0]=", "priority=", "groups[0]=b"),
	Entry("OperatorGroup", "operators.coreos.com", "OperatorGroup", "spec: {targetNamespaces: [a], upgradeStrategy: Other}", "spec: {}",
		"spec.targetNamespaces[0]=", "spec.upgradeStrategy=Default"),
	Entry("ClusterOperator: only metadata", "config.openshift.io", "ClusterOperator", "spec: {}",
		"metadata: {labels: {a: b}}, spec: {a: b}, status: {versions: [{name: operator}]}", `metadata.labels={"a":"b"}`),
)
