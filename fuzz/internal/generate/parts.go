package generate

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	releaseNamespace = "platform"
	operatorAccount  = "operator"
	rbacVersion      = "rbac.authorization.k8s.io/v1"
	injectBundle     = "service.beta.openshift.io/inject-cabundle"
	capability       = "capability.openshift.io/name"
	createOnlyKey    = "release.openshift.io/create-only"
	featureGate      = "release.openshift.io/feature-gate"
)

// part is one kind of thing that a component can have.
type part struct {
	name  string
	shape record
	// render makes manifests of what was drawn.
	render func(c component, drawn tree) []*unstructured.Unstructured
}

var (
	labels   = seldom(oneOf{tree{"tier": "core"}, tree{"tier": "extra", "team": "x"}})
	metadata = record{{"labels", labels}, {"annotations", seldom(oneOf{tree{"note": "a"}, tree{"note": "b", "owner": "x"}})}}
	// lifecycle is only for objects that no pod needs.
	lifecycle = seldom(oneOf{
		tree{"annotations": tree{createOnlyKey: "true"}}, tree{"annotations": tree{"release.openshift.io/delete": "true"}},
		tree{"labels": tree{"tier": "core"}},
	})
	// optional is for objects that nothing needs, which may also belong to a capability or give way to a feature gate.
	// One that needs a gate would be left out when the release is loaded.
	optional = often(oneOf{
		tree{"annotations": tree{createOnlyKey: "True"}}, tree{"annotations": tree{"release.openshift.io/delete": "true"}},
		tree{"annotations": tree{capability: "Console"}}, tree{"annotations": tree{capability: "Build"}}, tree{"annotations": tree{capability: "Console+Insights"}},
		tree{"annotations": tree{featureGate: "-Fast"}}, tree{"annotations": tree{featureGate: "-Fast, -Safe"}}, tree{"labels": tree{"tier": "core"}},
		// No garbage collector can look this owner up, so the object stays.
		tree{"ownerReferences": list{tree{"apiVersion": "unserved.example/v1", "kind": "Stack", "name": "platform", "uid": "1"}}},
	})
	createOnly = seldom(oneOf{tree{"annotations": tree{createOnlyKey: "true"}}})
	// workloadMetadata may name the first container for the proxy, once the pod is known.
	workloadMetadata = append(record{{"proxied", maybe{oneOf{true}, 2}}}, metadata...)
	rules            = oneOf{
		list{tree{"apiGroups": list{""}, "resources": list{"pods"}, "verbs": list{"get"}}},
		list{tree{"apiGroups": list{"apps"}, "resources": list{"deployments"}, "verbs": list{"get", "list"}}},
	}
	subjects = oneOf{
		list{tree{"kind": "ServiceAccount", "name": operatorAccount, "namespace": releaseNamespace}},
		list{tree{"kind": "Group", "name": "admins", "apiGroup": "rbac.authorization.k8s.io"}}, list{tree{"kind": "User", "name": "auditor"}},
	}
	jobLimits = record{
		{"backoffLimit", often(numbers(150, 200))}, {"activeDeadlineSeconds", seldom(numbers(1_000_000, 2_000_000))},
		{"ttlSecondsAfterFinished", seldom(numbers(1_000_000, 2_000_000))}, {"suspend", seldom(oneOf{false})},
		{"parallelism", seldom(numbers(1, 2))}, {"manualSelector", maybe{oneOf{false}, 4}},
	}
	jobTemplate = tree{"spec": tree{"restartPolicy": "Never", "containers": list{tree{"name": "task", "image": "task:1"}}}}
)

// parts are in the order of their manifests. Workloads come before the
// ClusterOperator, which therefore waits for them.
var parts = []part{
	plain("v1", "ConfigMap", releaseNamespace, record{
		{"metadata", optional}, {"data", often(oneOf{tree{"mode": "a"}, tree{"mode": "b", "size": "2"}})},
		{"binaryData", often(oneOf{tree{"blob": "YQ=="}, tree{"blob": "Yg=="}})},
	}),
	plain("v1", "Secret", releaseNamespace, record{
		{"metadata", lifecycle}, {"data", oneOf{tree{"key": "YQ=="}, tree{"key": "Yg=="}}}, {"stringData", seldom(oneOf{tree{"plain": "text"}})},
	}),
	plain("v1", "ServiceAccount", releaseNamespace, record{{"metadata", metadata}, {"automountServiceAccountToken", often(either)}}),
	{"Role", record{{"rules", rules}, {"subjects", subjects}, {"apiGroup", often(oneOf{"rbac.authorization.k8s.io"})}}, renderRole},
	{"ClusterRole", record{{"rules", rules}, {"subjects", subjects}, {"group", oneOf{"aggregate-to", "part-of"}}}, renderClusterRoles},
	{"CustomResourceDefinition", record{{"shortNames", seldom(either)}, {"webhook", often(numbers(0, 443, 8443))}, {"size", numbers(1, 2, 3)}, {"prunes", seldom(either)}}, renderDefinition},
	{"Config", record{{"metadata", optional}, {"spec", oneOf{tree{"level": "Normal"}, tree{"level": "Debug", "replicas": int64(2)}}}, {"notes", seldom(oneOf{"a"})}}, renderConfigs},
	plain("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", record{
		{"metadata", often(oneOf{tree{"annotations": tree{injectBundle: "true"}}})},
		// These match no request, as a webhook without pods would rightly refuse them.
		{"webhooks", keyed{key: "name", names: []string{"a.hooks.example", "b.hooks.example"}, fewest: 1, most: 2, entry: record{
			{"admissionReviewVersions", list{"v1"}}, {"sideEffects", "None"}, {"clientConfig", tree{"service": tree{"namespace": releaseNamespace, "name": "hooks"}}},
			{"failurePolicy", often(oneOf{"Ignore", "Fail"})}, {"timeoutSeconds", seldom(numbers(5, 20))},
			{"rules", often(oneOf{list{tree{"apiGroups": list{"unused.example"}, "apiVersions": list{"v1"}, "resources": list{"things"}, "operations": list{"CREATE"}}}})},
		}}},
	}),
	plain("image.openshift.io/v1", "ImageStream", releaseNamespace, record{{"spec", record{
		{"lookupPolicy", often(oneOf{tree{"local": true}, tree{"local": false}})},
		{"tags", keyed{key: "name", names: []string{"latest", "stable"}, most: 2, entry: record{
			{"from", oneOf{tree{"kind": "DockerImage", "name": "tools:$VERSION"}, tree{"kind": "DockerImage", "name": "tools:1"}}}, {"importPolicy", seldom(oneOf{tree{"scheduled": true}})},
		}}},
	}}}),
	plain("security.openshift.io/v1", "SecurityContextConstraints", "", record{
		{"allowHostNetwork", either}, {"allowPrivilegeEscalation", often(either)}, {"priority", seldom(numbers(1, 10))},
		{"users", often(oneOf{list{"admin"}, list{"auditor"}})}, {"metadata", metadata},
	}),
	plain("operators.coreos.com/v1", "OperatorGroup", releaseNamespace, record{{"spec", record{
		{"targetNamespaces", oneOf{list{"a"}, list{"a", "b"}}}, {"upgradeStrategy", seldom(oneOf{"Default", "TechPreviewUnsafeFailForward"})},
	}}}),
	// No pod mounts it, so it stays unbound, and the cluster adds only a class.
	plain("v1", "PersistentVolumeClaim", releaseNamespace, record{{"metadata", metadata}, {"spec", claimSpec()}}),
	plain("v1", "Pod", releaseNamespace, record{{"metadata", metadata}, {"spec", oneOf{simplePod("tool:$VERSION"), simplePod("tool:1")}}}),
	// A Job's template cannot change, so a release edits its limits or ships a new one.
	{"Job", record{{"spec", jobLimits}, {"eachRelease", either}}, renderJob},
	plain("batch/v1", "CronJob", releaseNamespace, record{{"spec", record{
		{"schedule", oneOf{"@daily", "0 * * * *"}}, {"concurrencyPolicy", seldom(oneOf{"Forbid", "Replace"})}, {"suspend", seldom(either)},
		{"timeZone", seldom(oneOf{"Etc/UTC"})}, {"startingDeadlineSeconds", seldom(numbers(60, 600))},
		{"successfulJobsHistoryLimit", seldom(numbers(0, 5))}, {"failedJobsHistoryLimit", seldom(numbers(0, 5))},
		{"jobTemplate", record{{"metadata", metadata}, {"spec", append(record{
			{"template", oneOf{jobTemplate, withAt(jobTemplate, "OnFailure", "spec", "restartPolicy")}},
			{"completions", seldom(numbers(1, 2))}, {"completionMode", maybe{oneOf{"NonIndexed"}, 5}},
		}, jobLimits...)}}},
	}}}),
	{"DaemonSet", record{
		{"metadata", workloadMetadata}, {"pod", podSpec}, {"critical", seldom(oneOf{"system-node-critical", "system-cluster-critical"})},
		{"updateStrategy", often(oneOf{tree{"rollingUpdate": tree{"maxUnavailable": "50%"}}, tree{"type": "OnDelete"}, tree{"rollingUpdate": tree{"maxUnavailable": int64(2)}}})},
	}, renderDaemonSet},
	{"StatefulSet", record{{"metadata", createOnly}, {"replicas", numbers(1, 2)}, {"image", oneOf{"app:$VERSION", "pinned:1"}}, {"updateStrategy", often(oneOf{
		tree{"type": "OnDelete"}, tree{"type": "RollingUpdate", "rollingUpdate": tree{"partition": int64(1)}},
	})}}, renderStatefulSet},
	{"Deployment", record{{"metadata", workloadMetadata}, {"pod", podSpec}, {"podLabels", labels}, {"priority", seldom(numbers(0))}, {"spec", record{
		{"replicas", often(numbers(1, 2, 3))},
		{"strategy", often(oneOf{tree{"type": "Recreate"}, tree{"rollingUpdate": tree{"maxSurge": int64(0), "maxUnavailable": int64(1)}}, tree{"type": "RollingUpdate"}})},
		{"paused", maybe{oneOf{false}, 5}}, {"minReadySeconds", seldom(numbers(5, 30))}, {"revisionHistoryLimit", seldom(numbers(0, 2))}, {"progressDeadlineSeconds", seldom(numbers(300, 1200))},
	}}}, renderDeployment},
	{"Service", record{{"narrow", seldom(either)}, {"unnamed", seldom(either)}, {"type", seldom(oneOf{"ClusterIP", "NodePort"})}, {"ports", keyed{key: "name", names: portNames, fewest: 1, most: 2, entry: record{
		{"port", numbers(0, 1)}, {"targetPort", often(oneOf{"by name", "by name", int64(8080)})},
	}}}}, renderService},
	{"ClusterOperator", record{{"metadata", metadata}, {"createOnly", maybe{oneOf{true}, 4}}, {"operand", seldom(oneOf{"$VERSION", "1.2", "1.3"})}, {"related", often(either)}}, renderOperator},
}

// plain is a part that is one manifest, just as it was drawn.
func plain(apiVersion, kind, namespace string, shape record) part {
	return part{kind, shape, func(c component, drawn tree) []*unstructured.Unstructured {
		return objects(manifest(apiVersion, kind, namespace, c.name, drawn))
	}}
}

func objects(all ...*unstructured.Unstructured) []*unstructured.Unstructured { return all }

func renderRole(c component, drawn tree) []*unstructured.Unstructured {
	role := with(tree{"kind": "Role", "name": c.name}, "apiGroup", drawn["apiGroup"])
	return objects(
		manifest(rbacVersion, "Role", releaseNamespace, c.name, tree{"rules": drawn["rules"]}),
		manifest(rbacVersion, "RoleBinding", releaseNamespace, c.name, tree{"subjects": drawn["subjects"], "roleRef": role}))
}

func renderClusterRoles(c component, drawn tree) []*unstructured.Unstructured {
	member := tree{drawn["group"].(string): c.name}
	role := tree{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": c.name}
	return objects(
		manifest(rbacVersion, "ClusterRole", "", c.name+"-part", tree{"metadata": tree{"labels": member}, "rules": drawn["rules"]}),
		manifest(rbacVersion, "ClusterRole", "", c.name, tree{"aggregationRule": tree{"clusterRoleSelectors": list{tree{"matchLabels": member}}}}),
		manifest(rbacVersion, "ClusterRoleBinding", "", c.name, tree{"subjects": drawn["subjects"], "roleRef": role}))
}

func renderDefinition(c component, drawn tree) []*unstructured.Unstructured {
	group := c.name + ".example"
	schema := tree{"openAPIV3Schema": tree{"type": "object", "x-kubernetes-preserve-unknown-fields": true, "description": "as of $VERSION"}}
	definition := tree{"spec": tree{
		"group": group, "scope": "Cluster", "names": tree{"kind": "Widget", "plural": "widgets"},
		"versions": list{tree{"name": "v1", "served": true, "storage": true, "schema": schema}},
	}}
	if drawn["shortNames"] == true {
		definition = withAt(definition, list{"wg"}, "spec", "names", "shortNames")
	}
	if drawn["prunes"] == true {
		definition = withAt(definition, false, "spec", "preserveUnknownFields")
	}
	if port := drawn["webhook"]; port != nil {
		service := tree{"namespace": releaseNamespace, "name": "hooks"}
		if port != int64(0) {
			service["port"] = port
		}
		webhook := tree{"conversionReviewVersions": list{"v1"}, "clientConfig": tree{"service": service}}
		definition = withAt(definition, tree{"strategy": "Webhook", "webhook": webhook}, "spec", "conversion")
		definition["metadata"] = tree{"annotations": tree{injectBundle: "true"}}
	}
	return objects(
		manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets."+group, definition),
		manifest(group+"/v1", "Widget", "", c.name, tree{"spec": tree{"size": drawn["size"]}}))
}

// configGroups each have the kind Config, as OpenShift's config and operator groups share kinds.
var configGroups = []string{"config.example", "operator.example"}

func renderConfigs(c component, drawn tree) []*unstructured.Unstructured {
	return objects(manifest(configGroups[0]+"/v1", "Config", "", c.name, drawn), manifest(configGroups[1]+"/v1", "Config", "", c.name, drawn))
}

func renderJob(c component, drawn tree) []*unstructured.Unstructured {
	name := c.name
	if drawn["eachRelease"] == true {
		name += "-$VERSION"
	}
	// Its completions cannot change either, and their default would follow the parallelism.
	spec := with(with(drawn["spec"], "template", jobTemplate), "completions", int64(1))
	// Each eviction counts as a failure, and drains may chase a pod from node to node.
	if spec["backoffLimit"] == nil {
		spec["backoffLimit"] = int64(100)
	}
	return objects(manifest("batch/v1", "Job", releaseNamespace, name, tree{"spec": spec}))
}

func renderDaemonSet(c component, drawn tree) []*unstructured.Unstructured {
	name := c.name + "-node"
	pod := with(finishPod(drawn["pod"], c.firstPort+50), "priorityClassName", drawn["critical"])
	if at(drawn, "updateStrategy", "type") == "OnDelete" && !c.mayHoldBack() {
		drawn = with(drawn, "updateStrategy", nil)
	}
	return objects(manifest("apps/v1", "DaemonSet", releaseNamespace, name, tree{
		"metadata": metadataOf(drawn), "spec": with(workloadSpec(name, pod), "updateStrategy", drawn["updateStrategy"]),
	}))
}

func metadataOf(workload tree) tree {
	drawn := with(workload["metadata"], "proxied", nil)
	if at(workload, "metadata", "proxied") == nil {
		return drawn
	}
	return withAt(drawn, at(entriesAt(workload, "pod", "containers")[0], "name"), "annotations", "config.openshift.io/inject-proxy")
}

func renderStatefulSet(c component, drawn tree) []*unstructured.Unstructured {
	name := c.name + "-store"
	spec := with(workloadSpec(name, simplePod(drawn["image"].(string))), "replicas", drawn["replicas"])
	if c.mayHoldBack() {
		spec = with(spec, "updateStrategy", drawn["updateStrategy"])
	}
	return objects(manifest("apps/v1", "StatefulSet", releaseNamespace, name, with(tree{"spec": spec}, "metadata", drawn["metadata"])))
}

func renderDeployment(c component, drawn tree) []*unstructured.Unstructured {
	spec := workloadSpec(c.name, finishPod(drawn["pod"], c.firstPort))
	spec = withAt(spec, with(with(drawn["podLabels"], "part-of", "platform"), "app", c.name), "template", "metadata", "labels")
	for name, value := range drawn["spec"].(tree) { // any order
		spec[name] = value
	}
	// Admission gives a pod with no class the priority 0, and refuses any other.
	spec = withAt(spec, drawn["priority"], "template", "spec", "priority")
	if at(drawn, "pod", "hostNetwork") == true {
		// Two such pods cannot share a node, and there may be only one.
		spec["replicas"], spec["strategy"] = int64(1), tree{"type": "Recreate"}
	}
	return objects(manifest("apps/v1", "Deployment", releaseNamespace, c.name, tree{"metadata": metadataOf(drawn), "spec": spec}))
}

func workloadSpec(name string, pod tree) tree {
	app := tree{"app": name}
	return tree{"selector": tree{"matchLabels": app}, "template": tree{"metadata": tree{"labels": app}, "spec": pod}}
}

func renderService(c component, drawn tree) []*unstructured.Unstructured {
	var ports list
	for _, each := range entriesAt(drawn, "ports") {
		name := at(each, "name").(string)
		port := with(each, "port", 9000+10*int64(slices.Index(portNames, name))+at(each, "port").(int64))
		if port["targetPort"] == "by name" {
			// A name that no container has would rightly reach nothing.
			if port["targetPort"] = name; !slices.Contains(namedPorts(at(c.parts["Deployment"], "pod")), any(name)) {
				delete(port, "targetPort")
			}
		}
		ports = append(ports, port)
	}
	if drawn["unnamed"] == true && len(ports) == 1 {
		ports[0] = with(ports[0], "name", nil)
	}
	spec := with(tree{"selector": tree{"app": c.name}, "ports": ports}, "type", drawn["type"])
	if drawn["narrow"] == true {
		spec = withAt(spec, "platform", "selector", "part-of")
	}
	return objects(manifest("v1", "Service", releaseNamespace, c.name, tree{"spec": spec}))
}

func renderOperator(c component, drawn tree) []*unstructured.Unstructured {
	versions := list{tree{"name": "operator", "version": "$VERSION"}}
	if version := drawn["operand"]; version != nil {
		versions = append(versions, tree{"name": c.name, "version": version})
	}
	status := tree{"versions": versions}
	if drawn["related"] == true {
		status["relatedObjects"] = list{tree{"group": "", "resource": "namespaces", "name": releaseNamespace}, tree{"resource": "nodes"}}
	}
	if drawn["createOnly"] == true {
		drawn = withAt(drawn, "true", "metadata", "annotations", createOnlyKey)
	}
	return objects(manifest("config.openshift.io/v1", "ClusterOperator", "", c.name, tree{"metadata": drawn["metadata"], "status": status}))
}
