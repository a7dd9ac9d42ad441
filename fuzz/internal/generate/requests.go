package generate

import (
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/scenarios"
)

// requestIllegal asks for a release that no cluster of this scenario may go to. A legal request follows.
func (p *plot) requestIllegal() {
	newest := p.chain[p.target-1].version
	version := pick(p.source, semver.Version{Major: 4, Minor: newest.Minor + 2}, semver.Version{Major: 4, Minor: 6}, semver.Version{Major: 5, Minor: newest.Minor}, semver.Version{Major: 6})
	version.Patch = 70 + uint64(p.target)
	// A candidate is lower than its release, and the cluster has never had it.
	if p.rarely(2) {
		version = p.chain[0].version
		version.Pre = []semver.PRVersion{{VersionStr: fmt.Sprint("rc", p.target)}}
	}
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
	if p.rarely(2) {
		p.add(scenarios.Step{Apply: configMap("openshift-config-managed", "admin-gates", with(gates, "misnamed", "A gate needs its version."))})
	}
	p.add(scenarios.Step{Apply: configMap("openshift-config-managed", "admin-gates", gates)})
	if p.half() {
		p.undo = append(p.undo, scenarios.Step{Apply: configMap("openshift-config", "admin-acks", with(acks, "ack-4.7-removals", "no"))})
	}
	p.undo = append(p.undo, scenarios.Step{Apply: configMap("openshift-config", "admin-acks", acks)})
}

const clusterVersion = "ClusterVersion/version"

func patch(object, format string, values ...any) scenarios.Step {
	return scenarios.Step{Patch: &scenarios.Patch{Object: object, With: fmt.Appendf(nil, format, values...)}}
}

// setChannel may also have the update service recommend the target, or warn of it.
func (p *plot) setChannel() {
	p.add(patch(clusterVersion, `{"spec":{"channel":"stable"}}`))
	release := fmt.Sprintf(`{"version":%q,"image":"offered"}`, p.chain[pick(p.source, 0, p.target, p.target)].version)
	offer := patch(clusterVersion, `{"status":{"availableUpdates":[%s]}}`, release)
	if p.half() {
		offer = patch(clusterVersion, `{"status":{"conditionalUpdates":[{"release":%s,"conditions":[{"type":"Recommended","status":%q,"reason":"KnownIssue"}]}]}}`,
			release, pick(p.source, "True", "False"))
	}
	if offer.Patch.Status = true; !p.rarely(2) {
		p.steps = append(p.steps, offer)
	}
}

// requestAmiss asks for a release that does not exist or is not in its image, or withdraws the request. The legal one is then made again.
func (p *plot) requestAmiss() {
	p.add(patch(clusterVersion, `{"spec":{"desiredUpdate":%s}}`, pick(p.source, `{"version":"4.7.99","image":null}`, `{"version":"4.7.98"}`, `{"version":null,"image":null}`, `null`)))
	if p.rarely(2) {
		p.add(patch(clusterVersion, `{"spec":{"desiredUpdate":null}}`))
	}
	p.undo = append(p.undo, scenarios.Step{Update: p.chain[p.target].version.String(), Force: p.forced})
}

// shortenRequest leaves a request with only its version or only its image, either of which names the release.
func (p *plot) shortenRequest() {
	p.add(patch(clusterVersion, `{"spec":{"desiredUpdate":{%q:null}}}`, pick(p.source, "version", "image")))
	p.undo = append(p.undo, scenarios.Step{Update: p.chain[p.target].version.String(), Force: p.forced})
}

// retireSlowly has the second release delete an object that a finalizer keeps, which holds back the next minor update.
func (p *plot) retireSlowly() {
	retired := func(metadata tree) *unstructured.Unstructured {
		return manifest("v1", "ConfigMap", releaseNamespace, "retired", tree{"metadata": metadata})
	}
	for i := range p.chain {
		p.chain[i].retired = retired(tree{"annotations": tree{"release.openshift.io/delete": "true"}})
	}
	p.chain[0].retired = retired(tree{"finalizers": list{"example.com/backup"}})
	p.undoAtLast = append(p.undoAtLast, scenarios.Step{Apply: objects(retired(nil))})
}

// holdDeletion deletes a workload of the release, and keeps it terminating for a while.
func (p *plot) holdDeletion() {
	kind := pick(p.source, "Deployment", "DaemonSet")
	if names := having(p.chain, kind); len(names) > 0 && !p.edited {
		subject := kind + "/" + releaseNamespace + "/" + names[0]
		if p.edited = true; kind == "DaemonSet" {
			subject += "-node"
		}
		p.add(patch(subject, `{"metadata":{"finalizers":["example.com/backup"]}}`))
		p.add(scenarios.Step{Delete: subject})
		p.undo = append(p.undo, patch(subject, `{"metadata":{"finalizers":null}}`))
	}
}

func (p *plot) failJobs() {
	p.add(scenarios.Step{Fault: &scenarios.Fault{Type: scenarios.CrashingPod, Image: "task:1", For: p.minutes(2, 15)}})
}

// troubleInstall starts a fault that the first release meets.
func (p *plot) troubleInstall() {
	fault := &scenarios.Fault{Type: pick(p.source, scenarios.APIError, scenarios.LostReply), Actor: orchestrator, Percent: pick(p.source, 30, 70), For: p.seconds(10, 90)}
	if names := having(p.chain[:1], "ClusterOperator"); len(names) > 0 && p.half() {
		fault = &scenarios.Fault{Type: pick(p.source, scenarios.DegradedOperator, scenarios.UnavailableOperator), Operator: pick(p.source, names...), For: p.minutes(10, 50)}
	}
	p.steps = append(p.steps, scenarios.Step{Fault: fault})
}

// addToRelease has someone put a label and an annotation on an object of the release.
func (p *plot) addToRelease() {
	if names := having(p.chain, "Deployment"); len(names) > 0 && !p.edited {
		p.edited = true
		p.add(patch("Deployment/"+releaseNamespace+"/"+pick(p.source, names...), "%s",
			pick(p.source, `{"metadata":{"labels":{"cost-center":"a"},"annotations":{"contact":"b"}}}`, `{"metadata":{"ownerReferences":null}}`)))
	}
}

// adopt starts from a cluster that another operator has installed, and that may object to a minor update.
func (p *plot) adopt() {
	const status = `{"status":{"desired":{"version":%q,"image":"found"},"conditions":[%s],"history":[%s]}}`
	const entry = `{"state":"Completed","version":%q,"image":%q,"startedTime":"2025-12-01T00:00:00Z","completionTime":"2025-12-01T01:00:00Z"}`
	version := pick(p.source, "4.6.9", "4.6.9", "nightly")
	history := []string{fmt.Sprintf(entry, version, "found")}
	// A history that is full, or nearly, must make room.
	for i := range pick(p.source, 0, 0, 98, 99) {
		history = append(history, fmt.Sprintf(entry, fmt.Sprint("4.5.", 99-i), fmt.Sprint("earlier-", i)))
	}
	objection := pick(p.source, "", `{"type":"Upgradeable","status":"False","reason":"Unfit","message":"Not yet.","lastTransitionTime":"2025-12-01T00:00:00Z"}`)
	found := patch(clusterVersion, status, version, objection, strings.Join(history, ","))
	found.Patch.Status = true
	request := scenarios.Step{Update: p.chain[0].version.String(), Force: p.forced}
	p.steps = append(p.steps, found, request)
	if objection != "" && !p.forced {
		request.Force, request.After = true, p.minutes(5)
		p.steps = append(p.steps, request)
	}
	// Later steps edit the release's objects.
	p.steps = append(p.steps, patch(clusterVersion, `{"metadata":{"labels":{"adopted":"yes"}}}`))
	p.steps[len(p.steps)-1].AfterUpdate = true
}

// outlastGrace keeps operators degraded for longer than their grace, and then restarts the orchestrator.
func (p *plot) outlastGrace() {
	for _, name := range some(p.source, having(p.chain, "ClusterOperator")...) {
		p.steps = append(p.steps, scenarios.Step{Fault: &scenarios.Fault{Type: scenarios.DegradedOperator, Operator: name, For: p.minutes(70, 100)}})
	}
	p.undo = append(p.undo, scenarios.Step{After: p.minutes(48, 55), Fault: &scenarios.Fault{Type: scenarios.Restart, Actor: orchestrator}})
}

// refusePods keeps ReplicaSets from making pods, which their Deployments report.
func (p *plot) refusePods() {
	for _, w := range p.workloads {
		p.unpromised = append(p.unpromised, w.name)
	}
	p.add(scenarios.Step{Fault: &scenarios.Fault{Type: scenarios.APIError, Actor: "replicaset-controller", Kind: "Pod", Verbs: []string{"create"}, For: p.minutes(10, 45)}})
}
