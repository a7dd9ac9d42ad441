package generate

import (
	"encoding/json"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/scenarios"
)

// requestIllegal asks for a release that no cluster of this scenario may go to. A legal request follows.
func (p *plot) requestIllegal() {
	newest := p.chain[p.target-1].version
	version := pick(p.source, semver.Version{Major: 4, Minor: newest.Minor + 2}, semver.Version{Major: 4, Minor: 6}, semver.Version{Major: 5, Minor: 1}, semver.Version{Major: 6})
	version.Patch = 70 + uint64(p.target)
	p.illegal = append(p.illegal, scenarios.Release{Version: version.String(), Base: p.chain[0].version.String()})
	p.add(scenarios.Step{Update: version.String()})
}

// holdByGate puts an admin gate before the next minor version, and later acknowledges it.
func (p *plot) holdByGate() {
	gates, acks := tree{}, tree{}
	for _, gate := range some(p.source, "ack-4.6-old", "ack-4.7-removals", "ack-4.8-removals") {
		gates[gate], acks[gate] = "Read the release notes.", "true"
	}
	configMap := func(namespace, name string, data tree) []*unstructured.Unstructured {
		return objects(manifest("v1", "Namespace", "", namespace, nil), manifest("v1", "ConfigMap", namespace, name, tree{"data": data}))
	}
	p.add(scenarios.Step{Apply: configMap("openshift-config-managed", "admin-gates", gates)})
	if p.half() {
		p.undo = append(p.undo, scenarios.Step{Apply: configMap("openshift-config", "admin-acks", with(acks, "ack-4.7-removals", "no"))})
	}
	p.undo = append(p.undo, scenarios.Step{Apply: configMap("openshift-config", "admin-acks", acks)})
}

func (p *plot) setChannel() {
	p.add(scenarios.Step{Patch: &scenarios.Patch{Object: "ClusterVersion/version", With: json.RawMessage(`{"spec":{"channel":"stable"}}`)}})
}

// addToRelease has someone put a label and an annotation on an object of the release.
func (p *plot) addToRelease() {
	if names := having(p.chain, "Deployment"); len(names) > 0 && !p.edited {
		p.edited = true
		patch := json.RawMessage(`{"metadata":{"labels":{"cost-center":"a"},"annotations":{"contact":"b"}}}`)
		p.add(scenarios.Step{Patch: &scenarios.Patch{Object: "Deployment/" + releaseNamespace + "/" + pick(p.source, names...), With: patch}})
	}
}

// uncordonMidDrain lets pods onto a node, which may be the one that is being drained.
func (p *plot) uncordonMidDrain() {
	if p.topology.Nodes == "" {
		p.steps = append(p.steps, scenarios.Step{
			AfterRequest: &scenarios.RequestMatch{Verb: "evict"}, AtLatest: p.minutes(20), Uncordon: pick(p.source, p.topology.hosts[:min(2, len(p.topology.hosts))]...),
		})
	}
}
