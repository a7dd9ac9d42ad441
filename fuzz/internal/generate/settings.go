package generate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
)

// drawSettings gives the cluster some of the choices that decide how manifests are applied, and a way to change each.
func (p *plot) drawSettings() {
	if p.rarely(2) {
		p.steps = append(p.steps, patch(clusterVersion, `{"spec":{"capabilities":{"baselineCapabilitySet":%q}}}`, pick(p.source, "None", "None", "v4.12")))
	}
	if p.rarely(2) {
		p.addSetting("Proxy", "proxies", tree{"httpProxy": "http://a.example", "httpsProxy": "http://b.example", "noProxy": ".cluster.local"})
		p.events = append(p.events, func() { p.add(patch("Proxy/cluster", `{"status":{"noProxy":"host-%d"}}`, len(p.steps))) })
	}
	if p.rarely(2) {
		p.addSetting("FeatureGate", "featuregates", p.featureGates())
		p.events = append(p.events, func() { p.add(scenarios.Step{Apply: objects(setting("FeatureGate", p.featureGates()))}) })
	}
}

func (p *plot) featureGates() tree {
	var versions list
	for _, each := range some(p.source, p.chain...) {
		versions = append(versions, tree{"version": each.version.String(), "enabled": orNil(some[any](p.source, tree{"name": "Safe"}, tree{"name": "Fast"}))})
	}
	return with(nil, "featureGates", orNil(versions))
}

func setting(kind string, status tree) *unstructured.Unstructured {
	return manifest(api.ClusterVersionKind.GroupVersion().String(), kind, "", "cluster", tree{"status": status})
}

func (p *plot) addSetting(kind, plural string, status tree) {
	group := api.ClusterVersionKind.Group
	schema := tree{"openAPIV3Schema": tree{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	p.topology.Objects = append(p.topology.Objects, manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural+"."+group, tree{"spec": tree{
		"group": group, "scope": "Cluster", "names": tree{"kind": kind, "plural": plural},
		"versions": list{tree{"name": "v1", "served": true, "storage": true, "schema": schema}},
	}}), setting(kind, status))
}

func (p *plot) enableCapability() {
	p.add(patch(clusterVersion, `{"spec":{"capabilities":{"additionalEnabledCapabilities":[%q]}}}`, pick(p.source, "Console", "Build", "Insights", "Unheard")))
}
