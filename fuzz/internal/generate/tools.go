package generate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/scenarios"
)

// application is what a chart or a folder of manifests has. It leaves out the
// changes that a three-way merge rightly gets wrong, or that the server refuses.
var application = record{
	{"settings", often(record{{"metadata", metadata}, {"data", often(oneOf{tree{"mode": "a"}, tree{"mode": "b", "size": "2"}})}})},
	{"account", often(record{{"metadata", metadata}, {"automountServiceAccountToken", often(either)}})},
	{"port", often(numbers(80, 443))},
	{"hook", often(oneOf{"pre-upgrade", "post-upgrade", "pre-install,pre-upgrade"})},
	{"replicas", numbers(2, 3)},
	{"container", record{
		{"name", "main"}, {"image", "app:$VERSION"}, {"args", often(oneOf{list{"-v=2"}, list{"-v=4", "--tls"}})},
		{"env", keyed{key: "name", names: []string{"LEVEL", "MODE", "POD"}, most: 2, entry: record{{"value", oneOf{"1", "2"}}}}},
		{"resources", often(oneOf{tree{"requests": tree{"cpu": "10m"}}, tree{"requests": tree{"cpu": "0.02", "memory": "50Mi"}}})},
		{"readinessProbe", often(record{{"tcpSocket", tree{"port": int64(8443)}}, {"periodSeconds", often(numbers(2, 5))}})},
	}},
}

// ToolUpgrade draws an upgrade by Helm or kubectl, which needs those updaters to run.
func ToolUpgrade(t *rapid.T) *scenarios.Scenario {
	s := source{t: t}
	via, actor := pick(s, scenarios.ViaHelm, scenarios.ViaHelm3), "helm"
	if s.half() {
		via, actor = pick(s, scenarios.ViaKubectl, scenarios.ViaServerSide), "kubectl"
	}
	scenario := &scenarios.Scenario{
		Name: "generated", Seed: s.seed(), Cluster: scenarios.Cluster{Nodes: scenarios.LeaveNodes, RetryAfterFaults: true},
		Updater: scenarios.Updater{Via: via, Namespace: userNamespace, Prune: actor == "kubectl" && s.half()},
		Steps:   []scenarios.Step{{Install: "1.0.0"}, {Update: "1.1.0"}},
	}
	drawn := application.draw(s)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		scenario.Releases = append(scenario.Releases, scenarios.Release{Version: version, Objects: renderApplication(drawn.(tree))})
		drawn = application.edit(s, drawn)
	}
	for range pick(s, 0, 1, 2) {
		scenario.Steps = append(scenario.Steps, s.briefFault(actor))
	}
	return scenario
}

func renderApplication(drawn tree) []*unstructured.Unstructured {
	const name = "app"
	spec := with(workloadSpec(name, tree{"containers": list{drawn["container"]}}), "replicas", drawn["replicas"])
	all := objects(manifest("apps/v1", "Deployment", "", name, tree{"spec": spec}))
	if settings, has := drawn["settings"].(tree); has {
		all = append(all, manifest("v1", "ConfigMap", "", name, settings))
	}
	if account, has := drawn["account"].(tree); has {
		all = append(all, manifest("v1", "ServiceAccount", "", name, account))
	}
	if port := drawn["port"]; port != nil {
		all = append(all, manifest("v1", "Service", "", name, tree{"spec": tree{"selector": tree{"app": name}, "ports": list{tree{"port": port}}}}))
	}
	if hook := drawn["hook"]; hook != nil {
		all = append(all, manifest("batch/v1", "Job", "", "migrate-$VERSION", tree{
			"metadata": tree{"annotations": tree{"helm.sh/hook": hook}}, "spec": tree{"template": jobTemplate},
		}))
	}
	return all
}
